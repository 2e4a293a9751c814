package discover

import (
	"slices"
	"strings"
)

// identity is how an object or a field of 1C's standard subsystems library is recognised.
type identity struct {
	russian, english string
	// ids are its UUIDs: today's, then that of configurations descended from the library's 2.2.
	ids []string
}

func (i identity) named(name string) bool {
	return strings.EqualFold(name, i.russian) || strings.EqualFold(name, i.english)
}

func (i identity) has(id string) bool { return slices.Contains(i.ids, id) }

// field is a column of a standard object.
type field struct {
	// key is the field of onec_apdex that takes the column; empty when the product does not read it.
	key      string
	required bool
	// sqlType is the column's type as the library ships it.
	sqlType string
	identity
}

// object is a standard table.
type object struct {
	title string
	kind  tableKind
	identity
	// fields are in the order of the table's columns.
	fields []field
}

func known(russian, english string, ids ...string) identity { return identity{russian, english, ids} }

// The register's older UUID also belongs to a dead register in newer configurations. That one has
// no error flag, which is why a match by UUID must have every column.
var register = object{
	"measurement register", infoRegister,
	known("ЗамерыВремени", "TimeMeasurements", "0fdbd1ab-716d-46b5-aa75-fb09812ced5b", "bb264e83-49f4-4b7a-8be2-094712fc0640"),
	[]field{
		{"operation", true, "binary(16)", known("КлючеваяОперация", "KeyOperation", "b853debb-d715-4296-9070-45cc5dae571d", "c6eec20b-13b9-44a0-968f-1325680c399b")},
		{"started_at", true, "numeric(14,0)", known("ДатаНачалаЗамера", "MeasurementStartDate", "fc406b50-f267-44b8-a833-ba7e8880903e", "02fbf083-1bdd-4900-9dc1-62f415b792a4")},
		{"session", true, "numeric(15,0)", known("НомерСеанса", "SessionNumber", "6517bf8b-d2fd-4b6b-a4a5-b3086ebad8de", "35454c2d-7088-487b-abb3-f95f2dfdcffa")},
		{"", false, "datetime2", known("ДатаЗаписиНачалоЧаса", "RecordDateBegOfHour", "391a1891-85a2-45b8-a747-3ecd705fc75b")},
		{"duration", true, "numeric(15,3)", known("ВремяВыполнения", "RunTime", "b26ab92b-9739-4eb4-b855-be6850274432", "07bf650d-e61e-44f3-9643-6ffc95b913fb")},
		{"weight", false, "numeric(10,0)", known("ВесЗамера", "MeasurementWeight", "17944416-85a5-49e4-9fa8-652c671c3df0")},
		{"comment", false, "nvarchar(1000)", known("Комментарий", "Comment", "b7936cda-654e-4707-af76-385a63243cdf")},
		{"recorded_at", true, "datetime2", known("ДатаЗаписи", "RecordDate", "192844c3-7cb9-4477-a4af-0edb8ce5129d", "6b90ed05-813c-4324-8a69-02c2268856b2")},
		{"", false, "numeric(14,0)", known("ДатаОкончания", "EndDate", "33324481-55d1-475f-9f12-7542a05429a2", "081ed48d-cb87-459d-97d6-9af121edbabb")},
		{"user", false, "nvarchar(128)", known("Пользователь", "User", "07b7591f-dcfc-483f-85f6-b5a08d952fe2", "6c4074b2-f631-451d-b412-1c8c096a71b1")},
		{"", false, "datetime2", known("ДатаЗаписиЛокальная", "RecordDateLocal", "866c418f-332e-415a-bb8e-794d38f15080", "f9931a20-8391-4b13-8c6d-1836f2492e53")},
		{"failed", false, "binary(1)", known("ВыполненСОшибкой", "CompletedWithError", "a34b8fdc-e756-4065-b68a-12a07fa7c40e")},
	},
}

var operations = object{
	"key-operation catalog", catalog,
	known("КлючевыеОперации", "KeyOperations", "344cb0de-315d-4d05-93f8-8a1f53208470"),
	[]field{
		{"name", true, "nvarchar(1000)", known("Имя", "Name", "cd869887-0b0e-43db-8b51-04fe4a1341d5")},
		{"", false, "binary(16)", known("МинимальноДопустимыйУровень", "MinValidLevel", "98aa5d5e-6c0e-4b9b-a3fa-335635d15217")},
		{"priority", false, "numeric(15,0)", known("Приоритет", "Priority", "a7973409-b18e-4b88-ad50-e2ae89470d8f")},
		{"target", true, "numeric(15,2)", known("ЦелевоеВремя", "ResponseTimeThreshold", "a537875e-492e-4cf2-96e9-e2e97bb206da")},
		{"", false, "nvarchar(40)", known("ИмяХеш", "NameHash", "cd8fd85f-f02e-4f11-b4b4-40670febfaca")},
		{"", false, "binary(1)", known("ВыполненаСОшибкой", "IsFailed", "3f023afb-c02a-42ee-9afe-0f47ef3fe721")},
		{"per_unit", false, "binary(1)", known("Длительная", "TimeConsuming", "d7fe80d3-7fcf-427e-a991-5384f0c3947e")},
	},
}

// profileLines is the tabular section of the catalog ПрофилиКлючевыхОпераций. The catalog has no
// fields of its own to know it by, so it is found as the owner of its lines.
var profileLines = object{
	"lines of the key-operation profiles", tabularSection,
	known("КлючевыеОперацииПрофиля", "ProfileKeyOperations", "7d223aab-d4f6-41d5-a701-6fe03517cf50"),
	[]field{
		{"operation", true, "binary(16)", known("КлючеваяОперация", "KeyOperation", "631cdd15-eb1f-4903-9073-4de3911ba2e6")},
		{"target", true, "numeric(5,1)", known("ЦелевоеВремя", "ResponseTimeThreshold", "6b10ab0a-8d4e-4847-9ce7-663fb4770c35")},
		{"priority", false, "numeric(5,0)", known("Приоритет", "Priority", "42630eee-ce93-40a8-b96e-3eb759f48976")},
	},
}
