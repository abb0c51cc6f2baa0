mysql:
  url: jdbc:mysql://mysql:3306/shop
  username: job_sql
  password: sample-password
kafka.bootstrap-servers: kafka:19092
file: /examples/4-kafka-windows.sql
var.topic: clicks
