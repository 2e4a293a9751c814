// Package onecapdex is the onec_apdex processor.
package onecapdex

import (
	"github.com/redpanda-data/benthos/v4/public/service"
)

// Name is the processor's name in YAML.
const Name = "onec_apdex"

const (
	fieldDomain          = "domain"
	fieldYearOffset      = "year_offset"
	fieldTimeZone        = "time_zone"
	fieldMeasurements    = "measurements"
	fieldOperations      = "operations"
	fieldProfiles        = "profiles"
	fieldLines           = "lines"
	fieldUse             = "use"
	fieldTable           = "table"
	fieldExtra           = "extra"
	fieldTargets         = "targets"
	fieldErrorsFrustrate = "errors_frustrate"
	fieldMaskUsers       = "mask_users"
	fieldSecret          = "secret"
	fieldBase64Text      = "base64_text"
)

// Spec returns the processor's configuration spec.
func Spec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Stable().
		Categories("Mapping").
		Summary("Maps rows of 1C's time measurement register and its catalogs to the rows of the APDEX tables.").
		Description(`
It follows `+"`debezium_to_sign`"+`, and adds the metadata `+"`domain` and `table`"+`. A measurement becomes `+
			"`domain`, `operation_id`, `started_at`, `session`, `recorded_at`, `duration_ms`, `weight`, `user`, `failed`, `comment`, "+
			"`platform_version`, `config_name`, `config_version` and `client`"+`, with times as RFC 3339 in UTC.
A key operation becomes `+"`domain`, `operation_id`, `name`, `title`, `target_ms`, `priority` and `per_unit`"+`.

Table and column names match in any letter case, and a table also matches its X1 twin. Every decimal, binary and time mode of Debezium is read with no setting.
Nothing is rounded or guessed: a row with an absent column or a value that cannot be stored exactly, or one that cannot be a measurement (a negative duration, a start long after the row was recorded) is flagged with the cause, and the output keeps it as a dead letter.
1C's empty date and a start of 0 are stored as 1970-01-01 00:00:00. Rows of other tables are dropped, with one warning for each table.`).
		Fields(
			service.NewStringField(fieldDomain).
				Description("The name under which this file's rows are stored and shown. No two pipelines may share one.").
				Example("orders"),
			service.NewIntField(fieldYearOffset).
				Description("The years that 1C adds to stored dates: the value in the infobase's table `_YearOffset`, 0 or 2000. It is 0 on PostgreSQL.").
				LintRule(`root = if this.type() == "number" && this != 0 && this != 2000 { "year_offset must be 0 or 2000" }`).
				Default(0),
			service.NewStringField(fieldTimeZone).
				Description("The IANA time zone of the domain's days and hours in reports.").
				Example("Europe/Moscow").
				Default("UTC"),
			measurementsField(),
			service.NewObjectField(fieldOperations,
				service.NewStringField(fieldTable).Description("The catalog's table. Its `_IDRRef` and `_Description` are read too.").Example("_Reference105"),
				column("name", "Имя"),
				column("target", "ЦелевоеВремя"),
				column("priority", "Приоритет").Optional(),
				column("per_unit", "Длительная, which marks the per-unit rows of long operations").Optional(),
			).Description("The catalog КлючевыеОперации. Without it, names and targets come from `targets`, and T is 1 s.").Optional(),
			profilesField(),
			service.NewObjectListField(fieldTargets,
				service.NewStringField("operation").Description("The operation's Имя, or its UUID."),
				service.NewStringField("name").Description("A name to show for an operation given by UUID.").Default(""),
				service.NewStringField("target").Description("The target time T, in whole milliseconds.").Example("2.5s").Default(""),
			).Description("Targets that override the profile and the catalog.").Default([]any{}),
			service.NewBoolField(fieldErrorsFrustrate).
				Description("Count a measurement that ended with an error as frustrated. 1C's report scores it by its duration.").
				Default(false),
			keepHistoryField(),
			service.NewObjectField(fieldMaskUsers,
				service.NewStringField(fieldSecret).Description("The key of the pseudonyms. Changing it changes them all.").Secret(),
			).Description("Store a stable pseudonym, such as `user-3fa94c0b12de`, in place of each user name, and seal dead letters. Comments stay as they came. If the domain already has rows, `apdex-stream mask` masks those.").Optional(),
			service.NewBoolField(fieldBase64Text).
				Description("Read text columns as base64. Debezium sends the `mvarchar` of 1C's PostgreSQL that way, under `include.unknown.datatypes=true`.").
				Default(false).
				Advanced(),
		)
}

func column(field, attribute string) *service.ConfigField {
	return service.NewStringField(field).Description("The column of " + attribute + ".")
}

func measurementsField() *service.ConfigField {
	return service.NewObjectField(fieldMeasurements,
		service.NewStringField(fieldTable).Description("The register's table.").Example("_InfoRg29771"),
		column("operation", "КлючеваяОперация"),
		column("started_at", "ДатаНачалаЗамера"),
		column("session", "НомерСеанса"),
		column("duration", "ВремяВыполнения"),
		column("recorded_at", "ДатаЗаписи"),
		column("weight", "ВесЗамера. Without it the weight is 1").Optional(),
		column("comment", "Комментарий, which holds the versions and the client kind").Optional(),
		column("user", "Пользователь").Optional(),
		column("failed", "ВыполненСОшибкой").Optional(),
		service.NewObjectListField(fieldExtra,
			service.NewStringField("column").Description("The source column."),
			service.NewStringField("name").Description("The ClickHouse column, which is added when it is missing. Rows stored earlier have NULL in it."),
			service.NewStringEnumField("type", "string", "integer", "decimal", "boolean", "reference", "date").Description("The 1C type of the column."),
			service.NewIntField("scale").Description("The decimal places of a `decimal`.").Default(0),
			service.NewBoolField("optional").Description("Store NULL when an event lacks the column, as those from before it was added do.").Default(false),
		).Description("More columns of a customised register, to store in `measurements`.").Default([]any{}).Advanced(),
	).Description("The register ЗамерыВремени. `apdex-stream init` finds these names. Only the input `onec_export` needs neither this nor `operations`.").Optional()
}

func profilesField() *service.ConfigField {
	return service.NewObjectField(fieldProfiles,
		service.NewStringField(fieldUse).Description("The name of the profile whose targets apply, as in 1C's report. Without it, the catalog's do.").Default(""),
		service.NewStringField(fieldTable).Description("The catalog's table.").Example("_Reference29456"),
		service.NewObjectField(fieldLines,
			service.NewStringField(fieldTable).Description("The tabular section's table.").Example("_Reference29456_VT29543"),
			column("line", "the line number"),
			column("operation", "КлючеваяОперация"),
			column("target", "ЦелевоеВремя"),
			column("priority", "Приоритет").Optional(),
		).Description("The tabular section КлючевыеОперацииПрофиля."),
	).Description("The catalog ПрофилиКлючевыхОпераций.").Optional()
}
