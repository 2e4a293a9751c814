<!-- Written at every start of the server. Put your own users in users.d/*.xml beside it. -->
<clickhouse>
    <profiles>
        <default/>
    </profiles>
    <quotas>
        <default/>
    </quotas>
    <users>
        <!-- Runs the statement that opens the ports, and so can have no password. -->
        <default>
            <password/>
            <profile>default</profile>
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
    </users>
</clickhouse>
