// Package brace reads the text in which 1C keeps its metadata: nested lists such as
// {1,"a ""quoted"" name",{0,2a}}.
package brace

import (
	"fmt"
	"strings"
)

// MaxDepth bounds nesting, so that a damaged file cannot exhaust the stack.
// Real descriptors are some twenty levels deep.
const MaxDepth = 200

// Kind tells the three forms of a Node apart.
type Kind uint8

// A Bare value is a number, a UUID or any other unquoted text, and may be empty.
const (
	Bare Kind = iota
	Quoted
	List
)

// Node is a value or a list of nodes.
type Node struct {
	Kind  Kind
	Text  string
	Items []Node
}

// At returns item i of a list. Where there is none it returns an empty bare value, so that calls chain.
func (n Node) At(i int) Node {
	if i < 0 || i >= len(n.Items) {
		return Node{}
	}
	return n.Items[i]
}

// Parse reads one list, with or without a byte order mark.
func Parse(text string) (Node, error) {
	p := parser{text: strings.TrimPrefix(text, "\ufeff")}
	if p.peek() != '{' {
		return Node{}, p.fail("expected {")
	}
	root, err := p.list(1)
	if err != nil {
		return Node{}, err
	}
	if p.peek(); p.at < len(p.text) {
		return Node{}, p.fail("text after the last }")
	}
	return root, nil
}

const space = " \t\r\n"

type parser struct {
	text string
	at   int
}

// peek skips white space and returns the next byte, or 0 at the end.
func (p *parser) peek() byte {
	for ; p.at < len(p.text); p.at++ {
		if c := p.text[p.at]; strings.IndexByte(space, c) < 0 {
			return c
		}
	}
	return 0
}

func (p *parser) fail(what string) error {
	return fmt.Errorf("line %d: %s", 1+strings.Count(p.text[:p.at], "\n"), what)
}

func (p *parser) list(depth int) (Node, error) {
	if depth > MaxDepth {
		return Node{}, p.fail(fmt.Sprintf("lists are nested more than %d deep", MaxDepth))
	}
	p.at++
	list := Node{Kind: List}
	if p.peek() == '}' {
		p.at++
		return list, nil
	}
	for {
		item, err := p.value(depth)
		if err != nil {
			return Node{}, err
		}
		list.Items = append(list.Items, item)
		switch p.peek() {
		case ',':
			p.at++
		case '}':
			p.at++
			return list, nil
		default:
			return Node{}, p.fail("expected a comma or }")
		}
	}
}

func (p *parser) value(depth int) (Node, error) {
	switch p.peek() {
	case '{':
		return p.list(depth + 1)
	case '"':
		return p.quoted()
	}
	start := p.at
	if n := strings.IndexAny(p.text[start:], `{},"`); n >= 0 {
		p.at += n
	} else {
		p.at = len(p.text)
	}
	return Node{Text: strings.TrimRight(p.text[start:p.at], space)}, nil
}

func (p *parser) quoted() (Node, error) {
	for end := p.at + 1; ; end++ {
		n := strings.IndexByte(p.text[end:], '"')
		if n < 0 {
			return Node{}, p.fail("a string is not closed")
		}
		end += n + 1
		if !strings.HasPrefix(p.text[end:], `"`) {
			text := strings.ReplaceAll(p.text[p.at+1:end-1], `""`, `"`)
			p.at = end
			return Node{Kind: Quoted, Text: text}, nil
		}
	}
}
