// Package tds is the server's side of SQL Server's wire protocol, version 7.4.
package tds

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
)

var le = binary.LittleEndian

const (
	packetBatch       = 1
	packetRPC         = 3
	packetReply       = 4
	packetAttention   = 6
	packetTransaction = 14
	packetLogin       = 16
	packetSSPI        = 17
	packetPrelogin    = 18

	statusLast  = 0x01
	statusReset = 0x08
	headerSize  = 8
)

var errMalformed = errors.New("malformed TDS message")

// Conn is one client's connection. One goroutine may read requests while another replies.
type Conn struct {
	socket     net.Conn
	transport  io.ReadWriter
	packetSize int
	// Encrypted reports whether more than the login travels under TLS.
	Encrypted bool

	reply, frames []byte
	columns       []Column
	encoded       map[string][]byte
}

// NewConn starts the protocol on socket.
func NewConn(socket net.Conn) *Conn {
	return &Conn{socket: socket, transport: socket, packetSize: 4096, encoded: map[string][]byte{}}
}

// Close cuts the connection.
func (c *Conn) Close() { _ = c.socket.Close() }

type message struct {
	kind, status byte
	body         []byte
}

func readMessage(r io.Reader) (message, error) {
	var m message
	for {
		var header [headerSize]byte
		if _, err := io.ReadFull(r, header[:]); err != nil {
			return m, err
		}
		size := int(binary.BigEndian.Uint16(header[2:])) - headerSize
		if size < 0 {
			return m, errMalformed
		}
		m.kind, m.status = header[0], m.status|header[1]
		m.body = append(m.body, make([]byte, size)...)
		if _, err := io.ReadFull(r, m.body[len(m.body)-size:]); err != nil || m.status&statusLast != 0 {
			return m, err
		}
	}
}

func appendPackets(dst []byte, kind byte, body []byte, packetSize int, last bool) []byte {
	for id := byte(1); len(body) > 0; id++ {
		n, status := min(len(body), packetSize-headerSize), byte(0)
		if last && n == len(body) {
			status = statusLast
		}
		dst = append(dst, kind, status, byte((n+headerSize)>>8), byte(n+headerSize), 0, 0, id, 0)
		dst, body = append(dst, body[:n]...), body[n:]
	}
	return dst
}

// Buffered returns the size of the part of the reply that has not been sent.
func (c *Conn) Buffered() int { return len(c.reply) }

// Flush sends the reply so far; last ends it.
func (c *Conn) Flush(last bool) error {
	c.frames = appendPackets(c.frames[:0], packetReply, c.reply, c.packetSize, last)
	c.reply = c.reply[:0]
	_, err := c.transport.Write(c.frames)
	return err
}

// cursor reads a message. Reading past the end panics, which guard turns into an error.
type cursor []byte

func (c *cursor) take(n int) []byte {
	if n > len(*c) {
		panic(errMalformed)
	}
	head := (*c)[:n]
	*c = (*c)[n:]
	return head
}

func (c *cursor) uint(size int) int { return int(littleEndian(c.take(size))) }

func littleEndian(b []byte) int64 {
	var wide [8]byte
	copy(wide[:], b)
	return int64(le.Uint64(wide[:]))
}

func guard(err *error) {
	if recover() != nil {
		*err = errMalformed
	}
}
