package redis

import (
	"encoding/binary"
	"time"
)

// codec appends the fields that it is given to data, or if it is reading fills them from data.
// It has no reflection, which took several times as long, on the path of every confirm and replay.
type codec struct {
	reading bool
	data    []byte
	// short says that a read went past the end of data.
	short bool
}

// readAll reports whether the fields that were read took exactly the data.
func (c *codec) readAll() bool { return !c.short && len(c.data) == 0 }

func (c *codec) take(size int) []byte {
	if size > len(c.data) {
		c.short = true
		return nil
	}
	taken := c.data[:size]
	c.data = c.data[size:]
	return taken
}

// number writes n and returns it, or returns the number that it reads.
func (c *codec) number(n int64) int64 {
	if !c.reading {
		c.data = binary.AppendVarint(c.data, n)
		return n
	}
	n, size := binary.Varint(c.data)
	if size <= 0 {
		c.short = true
		return 0
	}
	c.take(size)
	return n
}

// length is number for a count of what follows. Data cannot make it exceed the bytes that are left.
func (c *codec) length(n int) int {
	if n = int(c.number(int64(n))); c.reading && (n < 0 || n > len(c.data)) {
		c.short = true
		return 0
	}
	return n
}

// bytes is for a field of fixed size.
func (c *codec) bytes(field []byte) {
	if c.reading {
		copy(field, c.take(len(field)))
	} else {
		c.data = append(c.data, field...)
	}
}

func (c *codec) flag(field *bool) {
	var bit int64
	if *field {
		bit = 1
	}
	if bit = c.number(bit); c.reading {
		*field = bit == 1
	}
}

func (c *codec) texts(fields ...*string) {
	for _, field := range fields {
		if size := c.length(len(*field)); c.reading {
			*field = string(c.take(size))
		} else {
			c.data = append(c.data, *field...)
		}
	}
}

func (c *codec) times(fields ...*time.Time) {
	for _, field := range fields {
		if seconds, nanoseconds := c.number(field.Unix()), c.number(int64(field.Nanosecond())); c.reading {
			*field = time.Unix(seconds, nanoseconds).UTC()
		}
	}
}

func (c *codec) dictionary(field *map[string]string) {
	size := c.length(len(*field))
	if !c.reading {
		for name, value := range *field {
			c.texts(&name, &value)
		}
	} else if size > 0 {
		*field = make(map[string]string, size)
		for range size {
			var name, value string
			c.texts(&name, &value)
			(*field)[name] = value
		}
	}
}

func numbers[T int32 | int64](c *codec, fields ...*T) {
	for _, field := range fields {
		if n := c.number(int64(*field)); c.reading {
			*field = T(n)
		}
	}
}

func list[T any](c *codec, field *[]T, item func(*T)) {
	if size := c.length(len(*field)); c.reading && size > 0 {
		*field = make([]T, size)
	}
	for i := range *field {
		item(&(*field)[i])
	}
}

func optional[T any](c *codec, field **T, item func(*T)) {
	present := *field != nil
	if c.flag(&present); !present {
		return
	}
	if c.reading {
		*field = new(T)
	}
	item(*field)
}
