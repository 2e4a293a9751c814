package rawjson

import (
	"errors"
	"math"
	"strconv"
)

// The reasons why Scaled refuses a number.
var (
	ErrNotNumber = errors.New("is not a decimal number")
	ErrInexact   = errors.New("has more decimal places than can be stored")
	ErrRange     = errors.New("is out of range")
)

// Scaled reads decimal text, with or without an exponent, as a whole count of 10^-scale.
// It never rounds: "0.054" at scale 3 is 54, and "0.0545" is ErrInexact.
func Scaled(text []byte, scale int) (int64, error) {
	if n, ok := small(text); ok && scale == 0 {
		return n, nil
	}
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	var (
		n              uint64
		digits, zeros  int // zeros are read but not yet in n, since the scale may cancel them
		point, tooLong bool
	)
	for i, c := range text {
		switch {
		case c-'0' <= 9:
			digits++
			if point {
				scale--
			}
			if c == '0' {
				zeros++
				continue
			}
			for zeros++; zeros > 0; zeros-- {
				tooLong = tooLong || n > math.MaxInt64/10
				n *= 10
			}
			n += uint64(c - '0')
			continue
		case c == '.' && !point:
			point = true
			continue
		case c != 'e' && c != 'E':
			return 0, ErrNotNumber
		}
		exponent, err := strconv.ParseInt(string(text[i+1:]), 10, 16)
		if err != nil {
			return 0, ErrNotNumber
		}
		scale += int(exponent)
		break
	}
	switch scale += zeros; {
	case digits == 0:
		return 0, ErrNotNumber
	case n == 0 && !tooLong:
		return 0, nil
	case scale < 0:
		return 0, ErrInexact
	}
	for ; scale > 0 && !tooLong; scale-- {
		tooLong = n > math.MaxInt64/10
		n *= 10
	}
	switch {
	case tooLong || n > 1<<63 || n == 1<<63 && !negative:
		return 0, ErrRange
	case negative:
		return -int64(n), nil
	}
	return int64(n), nil
}

// small reads text that is only digits, and too few of them to overflow.
func small(text []byte) (n int64, ok bool) {
	if len(text) == 0 || len(text) > 18 {
		return 0, false
	}
	for _, c := range text {
		if c-'0' > 9 {
			return 0, false
		}
		n = n*10 + int64(c-'0')
	}
	return n, true
}
