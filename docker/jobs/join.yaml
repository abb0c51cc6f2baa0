mysql:
  url: jdbc:mysql://mysql:3306/shop
  username: job_join
  password: sample-password
kafka:
  bootstrap-servers: kafka:19092
  topic: clicks
dimension.table: user_data_for_join
target.table: wide_table
