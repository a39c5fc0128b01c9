<!-- A scratch ActiveMQ for compare.sh. KahaDB keeps its default of a sync before each receipt. -->
<beans xmlns="http://www.springframework.org/schema/beans"
       xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
       xsi:schemaLocation="http://www.springframework.org/schema/beans http://www.springframework.org/schema/beans/spring-beans-2.0.xsd
                           http://activemq.apache.org/schema/core http://activemq.apache.org/schema/core/activemq-core.xsd">
  <bean class="org.springframework.beans.factory.config.PropertyPlaceholderConfigurer"/>
  <broker xmlns="http://activemq.apache.org/schema/core" brokerName="bench" dataDirectory="${activemq.data}"
          useJmx="false" advisorySupport="false">
    <persistenceAdapter>
      <kahaDB directory="${activemq.data}/kahadb" journalDiskSyncStrategy="always" preallocationStrategy="zeros"/>
    </persistenceAdapter>
    <transportConnectors>
      <transportConnector name="stomp" uri="stomp://${stomp.address}?transport.tcpNoDelay=true"/>
    </transportConnectors>
  </broker>
</beans>
