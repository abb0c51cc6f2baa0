-- `clicks` has the fields of Click.java, and the result has those of WideRow.java, in order.
-- `user` and `time` are reserved words: without the backticks, user is a function.
SELECT
  c.origin,
  u.id,
  c.site,
  COALESCE(u.user_name, c.`user`) AS userName,
  u.age,
  c.`time` AS ts
FROM clicks AS c
-- Looks each user up when the click arrives. LEFT keeps the click of an unknown user.
LEFT JOIN users FOR SYSTEM_TIME AS OF c.proc_time AS u
  ON u.user_name = c.`user`
