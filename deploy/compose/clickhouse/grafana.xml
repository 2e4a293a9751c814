<!-- A user that can only read the database apdex. -->
<clickhouse>
    <profiles>
        <!-- 2, not 1: Grafana sets a time limit on each query. -->
        <grafana>
            <readonly>2</readonly>
        </grafana>
    </profiles>
    <users>
        <grafana>
            <password from_env="GRAFANA_PASSWORD"/>
            <networks>
                <ip>::/0</ip>
            </networks>
            <profile>grafana</profile>
            <quota>default</quota>
            <grants>
                <query>GRANT SELECT ON apdex.*</query>
            </grants>
        </grafana>
    </users>
</clickhouse>
