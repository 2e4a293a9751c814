<!-- Written at every start of the server. Put your own users in users.d/*.xml beside it. -->
<clickhouse>
    <profiles>
        <default/>
        <!-- 2, not 1: Grafana sets a time limit on each query. -->
        <read_only>
            <readonly>2</readonly>
        </read_only>
        <one_session>
            <max_sessions_for_user>1</max_sessions_for_user>
        </one_session>
    </profiles>
    <quotas>
        <default/>
    </quotas>
    <users>
        <!-- Opens the ports, and so can have no password. Its one session is the server's own, so no client can be it. -->
        <default>
            <password/>
            <profile>one_session</profile>
            <quota>default</quota>
            <grants>
                <query>GRANT SYSTEM LISTEN ON *.*</query>
            </grants>
        </default>
        <apdex>
            <password_sha256_hex>%x</password_sha256_hex>
            <profile>default</profile>
            <quota>default</quota>
            <access_management>1</access_management>
        </apdex>
        <apdex_reader>
            <password_sha256_hex>%x</password_sha256_hex>
            <profile>read_only</profile>
            <quota>default</quota>
            <grants>
                <query>GRANT SELECT ON *.*</query>
            </grants>
        </apdex_reader>
    </users>
</clickhouse>
