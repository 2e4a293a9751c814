package infobase

import (
	"fmt"
	"slices"

	"github.com/google/uuid"
)

// Standard returns the objects of the standard subsystems library, under the workload's numbers.
func Standard() Base {
	return Base{Objects: []Object{Register(), Operations(), Profiles()}, YearOffset: 2000}
}

// Register returns the measurement register.
func Register() Object {
	return Object{Kind: "InfoRg", Number: 29771, UUID: "0fdbd1ab-716d-46b5-aa75-fb09812ced5b", Name: "ЗамерыВремени", EnglishName: "TimeMeasurements", Fields: []Field{
		{29772, "b853debb-d715-4296-9070-45cc5dae571d", "КлючеваяОперация", "KeyOperation", "binary(16)"},
		{29773, "fc406b50-f267-44b8-a833-ba7e8880903e", "ДатаНачалаЗамера", "MeasurementStartDate", "numeric(14,0)"},
		{29774, "6517bf8b-d2fd-4b6b-a4a5-b3086ebad8de", "НомерСеанса", "SessionNumber", "numeric(15,0)"},
		{29775, "391a1891-85a2-45b8-a747-3ecd705fc75b", "ДатаЗаписиНачалоЧаса", "RecordDateBegOfHour", "datetime2(0)"},
		{29776, "b26ab92b-9739-4eb4-b855-be6850274432", "ВремяВыполнения", "RunTime", "numeric(15,3)"},
		{29777, "17944416-85a5-49e4-9fa8-652c671c3df0", "ВесЗамера", "MeasurementWeight", "numeric(10,0)"},
		{29778, "b7936cda-654e-4707-af76-385a63243cdf", "Комментарий", "Comment", "nvarchar(1000)"},
		{29779, "192844c3-7cb9-4477-a4af-0edb8ce5129d", "ДатаЗаписи", "RecordDate", "datetime2(0)"},
		{29780, "33324481-55d1-475f-9f12-7542a05429a2", "ДатаОкончания", "EndDate", "numeric(14,0)"},
		{29781, "07b7591f-dcfc-483f-85f6-b5a08d952fe2", "Пользователь", "User", "nvarchar(128)"},
		{29782, "866c418f-332e-415a-bb8e-794d38f15080", "ДатаЗаписиЛокальная", "RecordDateLocal", "datetime2(0)"},
		{29783, "a34b8fdc-e756-4065-b68a-12a07fa7c40e", "ВыполненСОшибкой", "CompletedWithError", "binary(1)"},
	}}
}

// Operations returns the key-operation catalog.
func Operations() Object {
	return Object{Kind: "Reference", Number: 105, UUID: "344cb0de-315d-4d05-93f8-8a1f53208470", Name: "КлючевыеОперации", EnglishName: "KeyOperations", Fields: []Field{
		{2001, "cd869887-0b0e-43db-8b51-04fe4a1341d5", "Имя", "Name", "nvarchar(1000)"},
		{2002, "98aa5d5e-6c0e-4b9b-a3fa-335635d15217", "МинимальноДопустимыйУровень", "MinValidLevel", "binary(16)"},
		{2003, "a7973409-b18e-4b88-ad50-e2ae89470d8f", "Приоритет", "Priority", "numeric(15,0)"},
		{2004, "a537875e-492e-4cf2-96e9-e2e97bb206da", "ЦелевоеВремя", "ResponseTimeThreshold", "numeric(15,2)"},
		{2005, "cd8fd85f-f02e-4f11-b4b4-40670febfaca", "ИмяХеш", "NameHash", "nvarchar(40)"},
		{2006, "3f023afb-c02a-42ee-9afe-0f47ef3fe721", "ВыполненаСОшибкой", "IsFailed", "binary(1)"},
		{2007, "d7fe80d3-7fcf-427e-a991-5384f0c3947e", "Длительная", "TimeConsuming", "binary(1)"},
	}}
}

// Profiles returns the catalog of key-operation profiles.
func Profiles() Object {
	lines := Object{Kind: "VT", Number: 29543, UUID: "7d223aab-d4f6-41d5-a701-6fe03517cf50", Name: "КлючевыеОперацииПрофиля", EnglishName: "ProfileKeyOperations", Fields: []Field{
		{29545, "631cdd15-eb1f-4903-9073-4de3911ba2e6", "КлючеваяОперация", "KeyOperation", "binary(16)"},
		{29546, "6b10ab0a-8d4e-4847-9ce7-663fb4770c35", "ЦелевоеВремя", "ResponseTimeThreshold", "numeric(5,1)"},
		{29547, "42630eee-ce93-40a8-b96e-3eb759f48976", "Приоритет", "Priority", "numeric(5,0)"},
	}}
	return Object{Kind: "Reference", Number: 29456, UUID: "0d89036c-af6e-4709-847c-0dab74a33d72", Name: "ПрофилиКлючевыхОпераций", EnglishName: "KeyOperationProfiles", Sections: []Object{lines}}
}

// Copy returns the object as the Designer would copy it: under a new name, with new UUIDs, and
// with numbers that count up from the given one.
func (o Object) Copy(number int, name string) Object {
	fresh := func(n int) string { return uuid.NewSHA1(uuid.Nil, fmt.Append(nil, n)).String() }
	o.Number, o.UUID, o.Name, o.EnglishName = number, fresh(number), name, ""
	o.Fields = slices.Clone(o.Fields)
	for i := range o.Fields {
		o.Fields[i].Number = number + 1 + i
		o.Fields[i].UUID = fresh(number + 1 + i)
	}
	return o
}

// Technological returns the library's look-alike of the register: it lacks only the error flag.
func Technological() Object {
	o := Register().Copy(25587, "ЗамерыВремениТехнологические")
	o.UUID, o.EnglishName, o.Fields = "cc815221-3d2a-4ea3-b1e6-6cb9fb410bd9", "TimeMeasurementsTechnological", o.Fields[:11]
	return o
}

// OldLineage returns today's register under the UUIDs that it had in the library's version 2.2.
func OldLineage() Object {
	o := Register()
	o.UUID = "bb264e83-49f4-4b7a-8be2-094712fc0640"
	for column, id := range map[int]string{
		1: "c6eec20b-13b9-44a0-968f-1325680c399b", 2: "02fbf083-1bdd-4900-9dc1-62f415b792a4",
		3: "35454c2d-7088-487b-abb3-f95f2dfdcffa", 5: "07bf650d-e61e-44f3-9643-6ffc95b913fb",
		8: "6b90ed05-813c-4324-8a69-02c2268856b2", 9: "081ed48d-cb87-459d-97d6-9af121edbabb",
		10: "6c4074b2-f631-451d-b412-1c8c096a71b1", 11: "f9931a20-8391-4b13-8c6d-1836f2492e53",
	} {
		o.Fields[column-1].UUID = id
	}
	return o
}
