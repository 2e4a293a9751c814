package tds

import (
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/apdex-stream/apdex-stream/tests/standin/sqlval"
)

// RequestKind tells what a client asks for.
type RequestKind int

// The kinds of request.
const (
	Batch RequestKind = iota
	Call
	Attention
	Begin
	Commit
	Rollback
)

// Request is one message from a client.
type Request struct {
	Kind RequestKind
	// Reset asks for a fresh session first, as a pool does when it reuses a connection.
	Reset bool
	// Text is a batch, or the name of the procedure called.
	Text       string
	Parameters []Parameter
	// Isolation is the level that Begin asks for, or 0 to keep the session's.
	Isolation int
}

// Parameter is an argument of a call.
type Parameter struct {
	Name  string
	Type  sqlval.Type
	Value sqlval.Value
}

const procExecuteSQL = 10

// ReadRequest waits for the client's next message.
func (c *Conn) ReadRequest() (r Request, err error) {
	defer guard(&err)
	m, err := readMessage(c.transport)
	if err != nil || m.kind == packetAttention {
		return Request{Kind: Attention}, err
	}
	r.Reset = m.status&statusReset != 0
	in := cursor(m.body[le.Uint32(m.body):])
	switch m.kind {
	case packetBatch:
		r.Text = sqlval.DecodeUTF16(in)
	case packetRPC:
		r.Kind = Call
		if size := in.uint(2); size != 0xFFFF {
			r.Text = sqlval.DecodeUTF16(in.take(2 * size))
		} else if in.uint(2) == procExecuteSQL {
			r.Text = "sp_executesql"
		}
		for in.take(2); len(in) > 0; {
			p := Parameter{Name: sqlval.DecodeUTF16(in.take(2 * in.uint(1)))}
			in.take(1)
			p.Value, p.Type = in.parameter()
			r.Parameters = append(r.Parameters, p)
		}
	case packetTransaction:
		r.Kind = map[int]RequestKind{5: Begin, 7: Commit, 8: Rollback}[in.uint(2)]
		if r.Kind == Begin {
			r.Isolation = in.uint(1)
		}
	default:
		return r, fmt.Errorf("unknown packet type %d", m.kind)
	}
	return r, nil
}

func (c *cursor) parameter() (sqlval.Value, sqlval.Type) {
	id := c.uint(1)
	if id == typeNull {
		return sqlval.Value{}, sqlval.Type{}
	}
	base := sqlval.Base(slices.Index(wireTypes[1:], byte(id)) + 1)
	t := sqlval.Of(base)
	switch {
	case t.Sized():
		return c.sized(t)
	case t.HasFraction():
		t.Scale = c.uint(1)
	case base != sqlval.Date:
		// Types of several sizes share an id, and are neighbours in precedence.
		for size := c.uint(1); !t.IsDecimal() && t.Size() != size; {
			t = sqlval.Of(t.Base + 1)
		}
		if t.IsDecimal() {
			t.Precision, t.Scale = c.uint(1), c.uint(1)
		}
	}
	if raw := c.take(c.uint(1)); len(raw) > 0 {
		return decodeFixed(raw, t), t
	}
	return sqlval.Value{}, t
}

func (c *cursor) sized(t sqlval.Type) (sqlval.Value, sqlval.Type) {
	chunked := c.uint(2) == 0xFFFF
	t.Length = sqlval.Max
	if t.Kind() == sqlval.KindText {
		c.take(len(collation))
	}
	var raw []byte
	if chunked {
		if c.uint(8) == -1 {
			return sqlval.Value{}, t
		}
		for n := c.uint(4); n > 0; n = c.uint(4) {
			raw = append(raw, c.take(n)...)
		}
	} else if n := c.uint(2); n == 0xFFFF {
		return sqlval.Value{}, t
	} else {
		raw = c.take(n)
	}
	switch {
	case t.IsUnicode():
		return sqlval.FromText(sqlval.DecodeUTF16(raw)), t
	case t.Kind() == sqlval.KindText:
		return sqlval.FromText(sqlval.DecodeCodePage(raw)), t
	}
	return sqlval.FromBytes(raw), t
}

func decodeFixed(raw []byte, t sqlval.Type) sqlval.Value {
	n := littleEndian(raw)
	clock := sqlval.Value{Kind: sqlval.KindTime}
	switch t.Base {
	case sqlval.GUID:
		return sqlval.Value{Kind: sqlval.KindGUID, Str: string(raw)}
	case sqlval.SmallInt:
		n = int64(int16(n))
	case sqlval.Int, sqlval.SmallMoney:
		n = int64(int32(n))
	case sqlval.Money:
		n = n<<32 | int64(uint64(n)>>32)
	case sqlval.Real:
		return sqlval.FromFloat(float64(math.Float32frombits(uint32(n))))
	case sqlval.Float:
		return sqlval.FromFloat(math.Float64frombits(uint64(n)))
	case sqlval.Decimal, sqlval.Numeric:
		slices.Reverse(raw[1:])
		digits := new(big.Int).SetBytes(raw[1:])
		if raw[0] == 0 {
			digits.Neg(digits)
		}
		return sqlval.FromDecimal(decimal.NewFromBigInt(digits, -int32(t.Scale)))
	case sqlval.Date:
		clock.Int = n * sqlval.TicksPerDay
		return clock
	case sqlval.SmallDateTime:
		clock.Int = (sqlval.Day1900+n&0xFFFF)*sqlval.TicksPerDay + n>>16*60*sqlval.TicksPerSecond
		return clock
	case sqlval.DateTime:
		clock.Int = (sqlval.Day1900+int64(int32(n)))*sqlval.TicksPerDay + (n>>32*sqlval.TicksPerSecond+150)/300
		return clock
	case sqlval.Time, sqlval.DateTime2, sqlval.DateTimeOffset:
		size := sqlval.Of(sqlval.Time, t.Scale).Size()
		rest := littleEndian(raw[size:])
		clock.Int = littleEndian(raw[:size])*sqlval.TickUnit(t.Scale) + rest&0xFFFFFF*sqlval.TicksPerDay
		clock.Offset = int16(rest >> 24)
		return clock
	}
	return sqlval.Value{Kind: sqlval.KindNumber, Int: n, Scale: uint8(t.Scale)}
}
