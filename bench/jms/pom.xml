<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <!-- It brings Qpid JMS, the compiler's warnings and Checkstyle. -->
  <parent>
    <groupId>example</groupId>
    <artifactId>stompd-jms</artifactId>
    <version>1</version>
    <relativePath>../../examples/jms</relativePath>
  </parent>
  <artifactId>bench</artifactId>

  <dependencies>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>2.0.17</version>
      <scope>runtime</scope>
    </dependency>
  </dependencies>

  <profiles>
    <!-- Artemis's own client, which only a comparison needs. -->
    <profile>
      <id>artemis</id>
      <dependencies>
        <dependency>
          <groupId>org.apache.activemq</groupId>
          <artifactId>artemis-jakarta-client</artifactId>
          <version>2.40.0</version>
          <scope>runtime</scope>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
