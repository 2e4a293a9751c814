package workload

import (
	"crypto/md5"
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/apdex-stream/apdex-stream/tests/standin"
)

// The tables. The first two are those of pipelines/orders.yaml.
const (
	MeasurementsTable = "dbo._InfoRg29771"
	OperationsTable   = "dbo._Reference105"
	ProfilesTable     = "dbo._Reference29456"
	ProfileLinesTable = "dbo._Reference29456_VT29543"
)

const (
	yearOffset = 2000
	// millisTo1970 is the Unix epoch in 1C's milliseconds, which count from the year 1.
	millisTo1970 = 62_135_596_800_000
)

// Schema creates the tables as 1C does.
//
//go:embed tables.sql
var Schema string

var (
	measurementShape = &standin.Shape{Table: MeasurementsTable, Key: 4, Columns: []string{
		"_Fld29772RRef", "_Fld29773", "_Fld29774", "_Fld29775", "_Fld29776", "_Fld29777",
		"_Fld29778", "_Fld29779", "_Fld29780", "_Fld29781", "_Fld29782", "_Fld29783",
	}}
	operationShape = &standin.Shape{Table: OperationsTable, Key: 1, Columns: []string{
		"_IDRRef", "_Marked", "_PredefinedID", "_Description", "_Fld2001", "_Fld2002RRef", "_Fld2003", "_Fld2004", "_Fld2005", "_Fld2006", "_Fld2007",
	}}
	profileShape = &standin.Shape{Table: ProfilesTable, Key: 1, Columns: []string{"_IDRRef", "_Marked", "_PredefinedID", "_Code", "_Description"}}
	lineShape    = &standin.Shape{Table: ProfileLinesTable, Key: 2, Columns: []string{
		"_Reference29456_IDRRef", "_KeyField", "_LineNo29544", "_Fld29545RRef", "_Fld29546", "_Fld29547",
	}}
)

// Measurement is a row of the register ЗамерыВремени. Its times are in UTC.
type Measurement struct {
	Operation  uuid.UUID
	StartedAt  time.Time
	Session    int64
	RecordedAt time.Time
	DurationMS int64
	Weight     int64
	User       string
	Failed     bool
	// ConfigVersion and Client go into the comment. A server's row has no client.
	ConfigVersion, Client string
}

// Operation is an item of the catalog КлючевыеОперации.
type Operation struct {
	ID          uuid.UUID
	Name, Title string
	// TargetMS is a multiple of 10, as the catalog keeps hundredths of a second.
	TargetMS, Priority int64
	PerUnit            bool
}

// ProfileLine gives an operation its target in a profile. TargetMS is a multiple of 100.
type ProfileLine struct {
	Operation          uuid.UUID
	TargetMS, Priority int64
}

// key is the register's unique index.
type key struct {
	operation              uuid.UUID
	started, session, hour int64
}

func (m Measurement) key() key {
	return key{m.Operation, m.StartedAt.UnixMilli(), m.Session, m.RecordedAt.Unix() / 3600}
}

// Comment returns the JSON that 1C writes beside a measurement.
func (m Measurement) Comment() string {
	text, _ := json.Marshal(struct {
		Areas    []int  `json:"Разд"`
		Version  string `json:"КонфВер"`
		Name     string `json:"Конф"`
		Platform string `json:"Платф"`
		Client   string `json:"ИнфКл,omitempty"`
	}{[]int{0}, m.ConfigVersion, "УправлениеТорговлей", "8.3.24.1624", m.Client})
	return string(text)
}

// Row returns the values of the register's columns, in order.
func (m Measurement) Row() []any {
	started, recorded := m.StartedAt.UnixMilli()+millisTo1970, m.RecordedAt.AddDate(yearOffset, 0, 0)
	return []any{
		ref(m.Operation), number(started, 0), number(m.Session, 0), recorded.Truncate(time.Hour), number(m.DurationMS, 3), number(m.Weight, 0),
		m.Comment(), recorded, number(started+m.DurationMS, 0), m.User, recorded.Add(3 * time.Hour), flag(m.Failed),
	}
}

func (o Operation) row() []any {
	return []any{
		ref(o.ID), flag(false), ref(uuid.Nil), o.Title, o.Name, ref(uuid.Nil), number(o.Priority, 0), number(o.TargetMS/10, 2),
		fmt.Sprintf("%X", md5.Sum([]byte(o.Name))), flag(false), flag(o.PerUnit),
	}
}

// ref returns a reference as 1C stores it: the UUID's five groups in another order.
func ref(id uuid.UUID) []byte { return slices.Concat(id[8:10], id[10:16], id[6:8], id[4:6], id[0:4]) }

func number(digits int64, scale int32) decimal.Decimal { return decimal.New(digits, -scale) }

func flag(set bool) []byte {
	if set {
		return []byte{1}
	}
	return []byte{0}
}
