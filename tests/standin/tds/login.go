package tds

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"

	"github.com/apdex-stream/apdex-stream/tests/standin/sqlval"
)

const (
	optionEncryption = 1

	encryptOff          = 0
	encryptOn           = 1
	encryptNotSupported = 2
	encryptRequired     = 3

	tlsHandshakeRecord = 0x16
)

// Login is what a client says of itself.
type Login struct {
	// User is DOMAIN\name for a Windows login.
	User, Database, Application string
	Windows, ReadOnlyIntent     bool
	// Secret is the password of a SQL login, in UTF-16.
	Secret []byte
	// Proves reports whether the client has shown that it knows password.
	Proves func(password string) bool
}

// Handshake agrees on encryption and reads the login. The caller then accepts or refuses it.
func (c *Conn) Handshake(config *tls.Config, requireTLS bool) (login Login, err error) {
	defer guard(&err)
	buffered := &rewired{Conn: c.socket, in: bufio.NewReader(c.socket), out: c.socket}
	first, err := buffered.in.(*bufio.Reader).Peek(1)
	if err != nil {
		return login, err
	}
	c.transport = buffered
	strict := first[0] == tlsHandshakeRecord
	if strict {
		config = config.Clone()
		config.NextProtos = []string{"tds/8.0"}
		c.transport, c.Encrypted = tls.Server(buffered, config), true
	}
	mode, err := c.prelogin(requireTLS, strict)
	if err != nil {
		return login, err
	}
	loginTransport := c.transport
	if mode != encryptNotSupported {
		if loginTransport, err = startTLS(buffered, config); err != nil {
			return login, err
		}
		// With encryption off, only the login's first message is protected.
		if mode != encryptOff {
			c.transport, c.Encrypted = loginTransport, true
		}
	}
	m, err := readMessage(loginTransport)
	if err != nil || m.kind != packetLogin {
		return login, errors.Join(errMalformed, err)
	}
	return c.parseLogin(m.body)
}

func (c *Conn) prelogin(requireTLS, strict bool) (mode byte, err error) {
	m, err := readMessage(c.transport)
	if err != nil || m.kind != packetPrelogin {
		return 0, errors.Join(errMalformed, err)
	}
	for option := m.body; option[0] != 0xFF; option = option[5:] {
		if option[0] == optionEncryption {
			mode = m.body[binary.BigEndian.Uint16(option[1:])]
		}
	}
	switch {
	case strict:
		mode = encryptNotSupported
	case mode == encryptRequired:
		mode = encryptOn
	case requireTLS && mode != encryptOn:
		mode = encryptRequired
	}
	// Two options, the version and the encryption, each with its offset and size.
	c.reply = append(c.reply, 0, 0, 11, 0, 6, optionEncryption, 0, 17, 0, 1, 0xFF, 16, 0, 0x10, 0, 0, 0, mode)
	return mode, c.Flush(true)
}

// rewired is a connection whose bytes pass through other readers and writers.
type rewired struct {
	net.Conn
	in  io.Reader
	out io.Writer
}

func (r *rewired) Read(p []byte) (int, error)  { return r.in.Read(p) }
func (r *rewired) Write(p []byte) (int, error) { return r.out.Write(p) }

// framed carries a TLS handshake inside prelogin packets, as TDS 7 does.
type framed struct {
	conn   io.ReadWriter
	unread bytes.Buffer
}

func (f *framed) Read(p []byte) (int, error) {
	if f.unread.Len() == 0 {
		m, err := readMessage(f.conn)
		if err != nil {
			return 0, err
		}
		f.unread.Write(m.body)
	}
	return f.unread.Read(p)
}

func (f *framed) Write(p []byte) (int, error) {
	_, err := f.conn.Write(appendPackets(nil, packetPrelogin, p, 4096, true))
	return len(p), err
}

// startTLS shakes hands inside packets. From then on the records travel bare.
func startTLS(conn net.Conn, config *tls.Config) (io.ReadWriter, error) {
	config = config.Clone()
	config.MaxVersion = tls.VersionTLS12
	frames := &framed{conn: conn}
	wire := &rewired{Conn: conn, in: frames, out: frames}
	secure := tls.Server(wire, config)
	err := secure.Handshake()
	wire.in, wire.out = conn, conn
	return secure, err
}

func (c *Conn) parseLogin(body []byte) (Login, error) {
	field := func(at, unit int) []byte {
		start := int(le.Uint16(body[at:]))
		return slices.Clone(body[start : start+unit*int(le.Uint16(body[at+2:]))])
	}
	c.packetSize = min(max(int(le.Uint32(body[8:])), 512), 32767)
	if c.Encrypted {
		c.packetSize = min(c.packetSize, 16383)
	}
	secret := field(44, 2)
	for i, b := range secret {
		b ^= 0xA5
		secret[i] = b<<4 | b>>4
	}
	login := Login{
		User:           sqlval.DecodeUTF16(field(40, 2)),
		Application:    sqlval.DecodeUTF16(field(48, 2)),
		Database:       sqlval.DecodeUTF16(field(68, 2)),
		ReadOnlyIntent: body[26]&0x20 != 0,
		Secret:         secret,
		Proves:         func(password string) bool { return password == sqlval.DecodeUTF16(secret) },
	}
	if len(field(78, 1)) > 0 {
		return c.challenge(login)
	}
	return login, nil
}
