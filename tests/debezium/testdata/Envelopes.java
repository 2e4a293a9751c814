import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.debezium.config.CommonConnectorConfig.BinaryHandlingMode;
import io.debezium.config.Configuration;
import io.debezium.connector.sqlserver.*;
import io.debezium.data.Envelope;
import io.debezium.relational.Column;
import io.debezium.relational.TableId;
import java.math.BigDecimal;
import java.sql.Timestamp;
import java.sql.Types;
import java.time.*;
import java.util.*;
import microsoft.sql.DateTimeOffset;
import org.apache.kafka.connect.data.*;
import org.apache.kafka.connect.json.JsonConverter;

/**
 * Writes change events with the classes of Debezium's SQL Server connector. Reads the connector's
 * configuration and the events to write as JSON on standard input, and prints an event a line.
 */
public class Envelopes {
    public static void main(String[] args) throws Exception {
        var json = new JsonConverter();
        json.configure(Map.of("schemas.enable", "false"), false);
        var input = new ObjectMapper().readTree(System.in);
        for (var event : input.get("events")) {
            var settings = Configuration.create();
            input.get("config").properties().forEach(p -> settings.with(p.getKey(), p.getValue().asText()));
            settings.with("decimal.handling.mode", event.get("decimals").asText());
            settings.with("time.precision.mode", event.get("times").asText());
            var config = new SqlServerConnectorConfig(settings.build());
            if (!config.validateAndRecord(SqlServerConnectorConfig.ALL_FIELDS, System.err::println)) {
                System.exit(1);
            }
            var envelope = envelope(config, input.get("columns"), event);
            System.out.write(json.fromConnectData("topic", envelope.schema(), envelope));
            System.out.println();
        }
    }

    static Struct envelope(SqlServerConnectorConfig config, JsonNode columns, JsonNode event) {
        var converters = new SqlServerValueConverters(config.getDecimalMode(), config.getTemporalPrecisionMode(), BinaryHandlingMode.BYTES);
        var schema = SchemaBuilder.struct().optional();
        var values = new ArrayList<Object>();
        for (var spec : columns) {
            var typed = jdbc(spec.get("type").asText(), spec.get("text").asText());
            var column = Column.editor().name(spec.get("name").asText()).type(spec.get("type").asText()).jdbcType(typed.type())
                    .length(spec.get("precision").asInt()).scale(spec.get("scale").asInt()).optional(true).create();
            schema.field(column.name(), converters.schemaBuilder(column).optional().build());
            values.add(converters.converter(column, schema.field(column.name())).convert(typed.value()));
        }
        var row = new Struct(schema.build());
        var before = new Struct(row.schema());
        for (var field : row.schema().fields()) {
            row.put(field, values.get(field.index()));
            before.put(field, values.get(field.index()));
        }

        var op = event.get("op").asText();
        var info = new SourceInfo(config) {};
        info.setTableId(TableId.parse(event.get("table").asText()));
        info.setSourceTime(Instant.ofEpochMilli(event.get("committed").asLong()));
        info.setCommitLsn(lsn(event.get("commit")));
        info.setSnapshot(op.equals("r") ? io.debezium.connector.SnapshotRecord.TRUE : io.debezium.connector.SnapshotRecord.FALSE);
        if (!op.equals("r")) {
            info.setChangeLsn(lsn(event.get("change")));
            info.setEventSerialNo(op.equals("u") ? 2L : 1L);
        }
        var source = info.struct();
        var envelope = Envelope.defineSchema().withName("t.Envelope").withRecord(row.schema()).withSource(source.schema()).build();
        var now = Instant.ofEpochMilli(event.get("emitted").asLong());
        return switch (op) {
            case "r" -> envelope.read(row, source, now);
            case "c" -> envelope.create(row, source, now);
            case "u" -> envelope.update(before.put("flag", false), row, source, now);
            default -> envelope.delete(row, source, now);
        };
    }

    static Lsn lsn(JsonNode hex) {
        return Lsn.valueOf(HexFormat.of().parseHex(hex.asText()));
    }

    record Typed(int type, Object value) {}

    /** The type code and the object that Microsoft's JDBC driver gives for a value. */
    static Typed jdbc(String type, String text) {
        return switch (type) {
            case "bit" -> new Typed(Types.BIT, text.equals("1"));
            case "tinyint" -> new Typed(Types.TINYINT, Short.valueOf(text));
            case "smallint" -> new Typed(Types.SMALLINT, Short.valueOf(text));
            case "int" -> new Typed(Types.INTEGER, Integer.valueOf(text));
            case "bigint" -> new Typed(Types.BIGINT, Long.valueOf(text));
            case "real" -> new Typed(Types.REAL, Float.valueOf(text));
            case "float" -> new Typed(Types.DOUBLE, Double.valueOf(text));
            case "numeric" -> new Typed(Types.NUMERIC, new BigDecimal(text));
            case "decimal", "money", "smallmoney" -> new Typed(Types.DECIMAL, new BigDecimal(text));
            case "char", "uniqueidentifier" -> new Typed(Types.CHAR, text);
            case "nvarchar" -> new Typed(Types.NVARCHAR, text);
            case "binary" -> new Typed(Types.BINARY, HexFormat.of().parseHex(text));
            case "varbinary" -> new Typed(Types.VARBINARY, HexFormat.of().parseHex(text));
            case "date" -> new Typed(Types.DATE, java.sql.Date.valueOf(text));
            case "time" -> new Typed(Types.TIME, Timestamp.valueOf("1900-01-01 " + text));
            case "datetime", "smalldatetime", "datetime2" -> new Typed(Types.TIMESTAMP, Timestamp.valueOf(LocalDateTime.parse(text)));
            case "datetimeoffset" -> {
                var at = OffsetDateTime.parse(text);
                var value = DateTimeOffset.valueOf(Timestamp.from(at.toInstant()), at.getOffset().getTotalSeconds() / 60);
                yield new Typed(microsoft.sql.Types.DATETIMEOFFSET, value);
            }
            default -> throw new IllegalArgumentException(type);
        };
    }
}
