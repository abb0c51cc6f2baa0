<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 http://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.flinkmysql</groupId>
    <artifactId>flink-mysql-patterns</artifactId>
    <version>1.0-SNAPSHOT</version>
  </parent>

  <artifactId>job-periodic</artifactId>
  <description>Analyses or mirrors MySQL tables into MySQL every minute.</description>

  <properties>
    <job.main>dev.flinkmysql.periodic.PeriodicJob</job.main>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.flinkmysql</groupId>
      <artifactId>common</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.flinkmysql</groupId>
      <artifactId>testkit</artifactId>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-shade-plugin</artifactId>
      </plugin>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
      </plugin>
    </plugins>
  </build>
</project>
