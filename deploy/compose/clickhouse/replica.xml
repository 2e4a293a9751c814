<clickhouse>
  <remote_servers>
    <apdex>
      <secret from_env="CLICKHOUSE_PASSWORD"/>
      <shard>
        <internal_replication>true</internal_replication>
        <replica><host>clickhouse-1</host><port>9000</port></replica>
        <replica><host>clickhouse-2</host><port>9000</port></replica>
      </shard>
    </apdex>
  </remote_servers>
  <zookeeper>
    <node><host>keeper-1</host><port>9181</port></node>
    <node><host>keeper-2</host><port>9181</port></node>
    <node><host>keeper-3</host><port>9181</port></node>
  </zookeeper>
  <macros>
    <shard>1</shard>
    <replica from_env="REPLICA"/>
  </macros>
  <interserver_http_host from_env="REPLICA"/>
</clickhouse>
