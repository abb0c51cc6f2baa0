mysql:
  url: jdbc:mysql://mysql:3306/shop
  username: job_periodic
  password: sample-password
source.table: user
target.table: user_copy
interval: 5 s
# Deletes show in the next round, not within ten.
reconcile.rounds: 1
