package main

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"iter"
	"time"
)

const (
	operationCount = 300
	// yearOne is the Unix epoch in 1C's count of milliseconds.
	yearOne = 62135596800000
	dayMS   = 24 * 60 * 60 * 1000
)

// firstStart is when the data begins, in Unix milliseconds.
var firstStart = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()

// measurement is a row of the register. sql/history.sql makes the same rows inside ClickHouse.
type measurement struct {
	operation, started, session, duration int64
}

// nth returns row n of a register that gets one every step milliseconds.
func nth(n int, step float64) measurement {
	h := uint64(n) * 0x9E3779B97F4A7C15
	h = (h ^ h>>32) * 0xD6E8FEB86659FD93
	// Products of two random numbers give a few busy operations and a long tail of durations.
	return measurement{
		operation: int64(h >> 56 * (h >> 48 & 255) * operationCount >> 16),
		started:   firstStart + int64(float64(n)*step),
		session:   int64(1 + h>>32&511),
		duration:  int64(1 + h>>24&255*(h>>16&255)>>3),
	}
}

// reference is the operation's 16 bytes, which 1C shows as 0000NNNN-0000-0000-0000-000000000000.
func (m measurement) reference() []byte {
	return binary.BigEndian.AppendUint32(make([]byte, 12, 16), uint32(m.operation))
}

func (m measurement) recorded() time.Time { return time.Unix((m.started+m.duration)/1000, 0).UTC() }

func (m measurement) user() string { return fmt.Sprintf("Оператор %d", m.session%200) }

func (m measurement) comment() string {
	return fmt.Sprintf(`{"Разд":[0],"КонфВер":"11.5.%d","Конф":"УправлениеТорговлей","Платф":"8.3.24.1624"}`, m.session%4)
}

// event is a change of one row: Debezium's op is c, d or r.
type event struct {
	op byte
	measurement
}

// appendJSON writes the event as deploy/debezium/payments-sqlserver.json would, at the given LSN.
func (e event) appendJSON(dst []byte, lsn int) []byte {
	at := e.recorded().UnixMilli()
	row := fmt.Sprintf(`{"_Fld4822RRef":"%s","_Fld4823":"%d","_Fld4824":"%d","_Fld4825":%d,"_Fld4826":"%d.%03d","_Fld4827":"1",`+
		`"_Fld4828":%q,"_Fld4829":%d,"_Fld4830":"%d","_Fld4831":%q,"_Fld4832":%d,"_Fld4833":"AA=="}`,
		base64.StdEncoding.EncodeToString(e.reference()), e.started+yearOne, e.session, at-at%3600_000, e.duration/1000, e.duration%1000,
		e.comment(), at, e.started+e.duration+yearOne, e.user(), at)
	before, after, snapshot := "null", row, "false"
	place := fmt.Sprintf(`"0000002a:%08x:0002","event_serial_no":1`, lsn)
	switch e.op {
	case 'd':
		before, after = row, "null"
	case 'r':
		snapshot, place = "true", `null,"event_serial_no":null`
	}
	return fmt.Appendf(dst, `{"before":%s,"after":%s,"source":{"version":"3.6.1.Final","connector":"sqlserver","name":"payments",`+
		`"ts_ms":%[3]d,"snapshot":"%[4]s","db":"erp","sequence":null,"ts_us":%[3]d000,"ts_ns":%[3]d000000,"schema":"dbo","table":"_InfoRg4821",`+
		`"commit_lsn":"0000002a:%08[5]x:0004","change_lsn":%[6]s},"transaction":null,"op":"%[7]c","ts_ms":%[3]d,"ts_us":%[3]d000}`,
		before, after, firstStart+int64(lsn), snapshot, lsn, place, e.op)
}

// trafficStep is the time between rows of ordinary traffic: two million take about ten days.
const trafficStep = 432

// trafficEvent is event i of a stream in which every tenth deletes the oldest row.
func trafficEvent(i int) event {
	if i%10 == 9 {
		return event{'d', nth(i/10, trafficStep)}
	}
	return event{'c', nth(i-i/10, trafficStep)}
}

func insertEvent(i int) event { return event{'c', nth(i, trafficStep)} }

func sequence(n int, at func(int) event) iter.Seq[event] {
	return func(yield func(event) bool) {
		for i := 0; i < n && yield(at(i)); i++ {
		}
	}
}

// totals is what sql/totals.sql must find: sums over the live rows.
type totals struct{ rows, durations, keys int64 }

func (t *totals) add(e event) {
	sign := int64(1)
	if e.op == 'd' {
		sign = -1
	}
	t.rows += sign
	t.durations += sign * e.duration
	t.keys += sign * (e.started%1_000_003*e.session + e.recorded().Unix()%1009)
}

func sum(events iter.Seq[event]) (t totals) {
	for e := range events {
		t.add(e)
	}
	return t
}
