<!-- The part of artemis.xml that makes a replicated pair. ROLE becomes primary or backup. -->
<ha-policy>
  <replication>
    <ROLE/>
  </replication>
</ha-policy>

<connectors>
  <connector name="self">tcp://${bench.address}</connector>
  <connector name="other">tcp://${bench.other}</connector>
</connectors>

<!-- The two are paused while other brokers run, and must not give each other up for that. -->
<connection-ttl-override>86400000</connection-ttl-override>
<cluster-connections>
  <cluster-connection name="pair">
    <connector-ref>self</connector-ref>
    <check-period>43200000</check-period>
    <connection-ttl>86400000</connection-ttl>
    <static-connectors>
      <connector-ref>other</connector-ref>
    </static-connectors>
  </cluster-connection>
</cluster-connections>
