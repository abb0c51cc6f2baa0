mysql:
  url: jdbc:mysql://mysql:3306/shop
  username: job_2pc
  password: sample-password
kafka:
  bootstrap-servers: kafka:19092
  topic: orders
target.table: orders
