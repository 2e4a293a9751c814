package tds

import (
	"strconv"

	"github.com/apdex-stream/apdex-stream/tests/standin/sqlval"
)

const (
	tokenColumns   = 0x81
	tokenError     = 0xAA
	tokenInfo      = 0xAB
	tokenLoginAck  = 0xAD
	tokenRow       = 0xD1
	tokenEnvChange = 0xE3
	tokenSSPI      = 0xED
	tokenDone      = 0xFD
)

// Status is the set of flags that ends a statement.
type Status uint16

// The flags of Done. Without More, the reply is over.
const (
	More      Status = 0x01
	Failed    Status = 0x02
	Counted   Status = 0x10
	Cancelled Status = 0x20
)

// Column describes one column of a result.
type Column struct {
	Name string
	Type sqlval.Type
}

func (c *Conn) token(id byte, body []byte) {
	c.reply = append(le.AppendUint16(append(c.reply, id), uint16(len(body))), body...)
}

// appendName appends text after its length, which takes size bytes.
func appendName(dst []byte, size int, text string) []byte {
	raw := sqlval.AppendUTF16(nil, text)
	return append(appendInt(dst, size, int64(len(raw)/2)), raw...)
}

func appendInt(dst []byte, size int, n int64) []byte {
	return le.AppendUint64(dst, uint64(n))[:len(dst)+size]
}

// Accept tells the client that it is logged in.
func (c *Conn) Accept(database string) {
	c.DatabaseChanged(database)
	c.token(tokenLoginAck, append(appendName([]byte{1, 0x74, 0, 0, 4}, 1, "Microsoft SQL Server"), 16, 0, 0x10, 0))
	c.token(tokenEnvChange, append(appendName([]byte{4}, 1, strconv.Itoa(c.packetSize)), 0))
}

// DatabaseChanged reports the session's database.
func (c *Conn) DatabaseChanged(name string) {
	c.token(tokenEnvChange, append(appendName([]byte{1}, 1, name), 0))
}

// TransactionChanged reports a Begin, Commit or Rollback.
func (c *Conn) TransactionChanged(kind RequestKind) {
	descriptor := []byte{8, 1, 0, 0, 0, 0, 0, 0, 0}
	switch kind {
	case Begin:
		c.token(tokenEnvChange, append(append([]byte{8}, descriptor...), 0))
	case Commit:
		c.token(tokenEnvChange, append([]byte{9, 0}, descriptor...))
	default:
		c.token(tokenEnvChange, append([]byte{10, 0}, descriptor...))
	}
}

// Message sends an error, or a notice when class is 10 or less.
func (c *Conn) Message(number, class int, text string) {
	body := appendName(append(appendInt(nil, 4, int64(number)), 1, byte(class)), 2, text)
	body = append(appendName(body, 1, "STANDIN"), 0, 1, 0, 0, 0)
	if class > 10 {
		c.token(tokenError, body)
	} else {
		c.token(tokenInfo, body)
	}
}

// Done ends a statement.
func (c *Conn) Done(status Status, rows int) {
	c.reply = appendInt(append(c.reply, tokenDone, byte(status), 0, 0, 0), 8, int64(rows))
}

// Columns starts a result.
func (c *Conn) Columns(columns []Column) {
	c.columns = columns
	c.reply = le.AppendUint16(append(c.reply, tokenColumns), uint16(len(columns)))
	for _, column := range columns {
		const nullable = 1
		c.reply = appendType(append(c.reply, 0, 0, 0, 0, nullable, 0), column.Type)
		c.reply = appendName(c.reply, 1, column.Name)
	}
}

// Row sends a row of the current result. Its values must be of the columns' types.
func (c *Conn) Row(row []sqlval.Value) {
	c.reply = append(c.reply, tokenRow)
	for i := range row {
		c.reply = c.appendValue(c.reply, &row[i], &c.columns[i].Type)
	}
}
