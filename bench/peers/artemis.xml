<!-- A scratch Artemis for compare.sh: what "artemis create" writes, tuned as the manual's chapter on performance advises. -->
<configuration xmlns="urn:activemq">
  <core xmlns="urn:activemq:core">
    <!-- A send and a commit are confirmed only after a sync. These are the defaults. -->
    <journal-datasync>true</journal-datasync>
    <journal-sync-transactional>true</journal-sync-transactional>
    <journal-sync-non-transactional>true</journal-sync-non-transactional>

    <journal-type>ASYNCIO</journal-type>
    <journal-device-block-size>4096</journal-device-block-size>
    <journal-max-io>4096</journal-max-io>
    <!-- What "artemis create" measured on this disk. -->
    <journal-buffer-timeout>${bench.buffer.timeout}</journal-buffer-timeout>
    <!-- Enough files that none is made under load. -->
    <journal-file-size>10M</journal-file-size>
    <journal-min-files>30</journal-min-files>
    <journal-pool-files>100</journal-pool-files>
    <journal-compact-min-files>60</journal-compact-min-files>
    <max-redelivery-records>1</max-redelivery-records>

    <security-enabled>false</security-enabled>
    <jmx-management-enabled>false</jmx-management-enabled>
    <max-disk-usage>-1</max-disk-usage>
    <!-- It would halt a broker that was paused. -->
    <critical-analyzer>false</critical-analyzer>

    <acceptors>
      <acceptor name="all">tcp://${bench.address}?protocols=CORE,AMQP,STOMP;useEpoll=true;tcpSendBufferSize=1048576;tcpReceiveBufferSize=1048576;amqpCredits=1000;amqpLowCredits=300;anycastPrefix=/queue/;multicastPrefix=/topic/</acceptor>
    </acceptors>

    <address-settings>
      <address-setting match="#">
        <auto-delete-queues>false</auto-delete-queues>
        <auto-delete-addresses>false</auto-delete-addresses>
      </address-setting>
    </address-settings>

    <!-- A member of the pair gets artemis-pair.xml here. -->
  </core>
</configuration>
