package export

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/onec"
	"github.com/apdex-stream/apdex-stream/internal/rawjson"
	"github.com/apdex-stream/apdex-stream/internal/source/feed"
)

const connector = "onec_export"

// encoder writes rows under the names that the pipeline's mapping has for 1C's tables. So a file that
// was written for a database reads an export with only its input changed.
type encoder struct {
	mapping *onec.Mapping
	// catalog has no columns if the mapping has none.
	register, catalog table
	around            feed.Envelope
	image             []byte
	// comment is the last one written, and commentJSON its form.
	comment, commentJSON []byte
}

// table has each mapped column, and the text before its value.
type table struct {
	feed.Origin
	columns []onec.Column
	labels  [][]byte
}

func newEncoder(m *onec.Mapping) *encoder {
	e := &encoder{mapping: m, register: tableOf(m.Tables[0]), commentJSON: []byte(`""`)}
	if at := slices.IndexFunc(m.Tables, func(t onec.Table) bool { return t.Name == onec.Operations().Name }); at >= 0 {
		e.catalog = tableOf(m.Tables[at])
	}
	e.around = e.register.Envelope('r', change.Position{Snapshot: true}, time.Time{})
	return e
}

func tableOf(mapped onec.Table) table {
	t := table{Origin: feed.Origin{Connector: connector, Table: mapped.Source}}
	opening := byte('{')
	for _, c := range mapped.Columns {
		if c.Source != "" && !slices.ContainsFunc(t.columns, func(other onec.Column) bool { return other.Source == c.Source }) {
			t.columns, t.labels = append(t.columns, c), append(t.labels, append(rawjson.AppendString([]byte{opening}, c.Source), ':'))
			opening = ','
		}
	}
	return t
}

func (e *encoder) measurement(to *feed.Events, id uuid.UUID, m *measurement) {
	image := e.image[:0]
	for i := range e.register.columns {
		image = append(image, e.register.labels[i]...)
		switch e.register.columns[i].Name {
		case "operation_id":
			image = appendRef(image, id)
		case "started_at":
			image = strconv.AppendInt(image, m.start, 10)
		case "session":
			image = strconv.AppendInt(image, m.session, 10)
		case onec.RecordedAt:
			image = append(m.recorded.AddDate(e.mapping.YearOffset, 0, 0).AppendFormat(append(image, '"'), time.RFC3339), '"')
		case "duration_ms":
			image = appendSeconds(image, m.durationMS)
		case "weight":
			image = strconv.AppendInt(image, m.weight, 10)
		case "user":
			image = e.appendText(image, m.user)
		case "failed":
			image = strconv.AppendBool(image, m.failed)
		case "comment":
			if string(m.comment) != string(e.comment) {
				e.comment, e.commentJSON = append(e.comment[:0], m.comment...), e.appendText(e.commentJSON[:0], m.comment)
			}
			image = append(image, e.commentJSON...)
		default:
			image = append(image, "null"...)
		}
	}
	e.image = append(image, '}')
	to.Add(e.around, e.image)
}

// operation writes a sighting as a change of the catalog. Its version is below change.Exported, and
// follows from the sighting alone, so that the order of files does not count.
func (e *encoder) operation(to *feed.Events, s sighting) {
	if e.catalog.columns == nil {
		return
	}
	var image []byte
	for i, c := range e.catalog.columns {
		image = append(image, e.catalog.labels[i]...)
		switch c.Name {
		case "operation_id":
			image = appendRef(image, s.ID)
		case "name":
			image = e.appendText(image, []byte(s.Name))
		case "title":
			image = e.appendText(image, []byte(s.Title))
		case "target_ms":
			image = appendSeconds(image, s.TargetMS)
		case "priority":
			image = strconv.AppendInt(image, s.Priority, 10)
		case "per_unit":
			image = strconv.AppendBool(image, s.PerUnit)
		}
	}
	at := change.Position{Serial: s.digest()}
	binary.BigEndian.PutUint64(at.Seq[2:], uint64(s.SeenMS))
	to.Add(e.catalog.Envelope('c', at, time.UnixMilli(s.SinceMS)), append(image, '}'))
}

// digest orders two sightings of one moment.
func (o operation) digest() uint32 {
	text := strconv.AppendInt([]byte(o.Name+"\x00"+o.Title+"\x00"), o.TargetMS, 10)
	return crc32.ChecksumIEEE(strconv.AppendBool(strconv.AppendInt(append(text, 0), o.Priority, 10), o.PerUnit))
}

func (e *encoder) appendText(dst, text []byte) []byte {
	if e.mapping.Base64Text {
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), text), '"')
	}
	return rawjson.AppendString(dst, text)
}

func appendRef(dst []byte, id uuid.UUID) []byte {
	ref := onec.RefOf(id)
	return append(hex.AppendEncode(append(dst, '"'), ref[:]), '"')
}

func appendSeconds(dst []byte, ms int64) []byte {
	if ms < 0 {
		dst, ms = append(dst, '-'), -ms
	}
	return append(strconv.AppendInt(dst, ms/1000, 10), '.', byte('0'+ms/100%10), byte('0'+ms/10%10), byte('0'+ms%10))
}
