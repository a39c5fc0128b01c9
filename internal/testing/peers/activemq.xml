<!-- STOMP is the last connector to open, so a broker that answers there is ready. -->
<beans xmlns="http://www.springframework.org/schema/beans"
       xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
       xsi:schemaLocation="http://www.springframework.org/schema/beans http://www.springframework.org/schema/beans/spring-beans-2.0.xsd
                           http://activemq.apache.org/schema/core http://activemq.apache.org/schema/core/activemq-core.xsd">
  <bean class="org.springframework.beans.factory.config.PropertyPlaceholderConfigurer"/>
  <broker xmlns="http://activemq.apache.org/schema/core" brokerName="peer" dataDirectory="${activemq.data}" useJmx="false">
    <transportConnectors>
      <transportConnector name="openwire" uri="tcp://${openwire.address}"/>
      <transportConnector name="stomp" uri="stomp://${stomp.address}?transport.tcpNoDelay=true"/>
    </transportConnectors>
  </broker>
</beans>
