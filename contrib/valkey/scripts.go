package ttlvalkey

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/ttlstore/ttlstore"
)

// On the server a key holds nothing, a value or a lease. A value is a plain string of the codec's bytes. A lease is
// a hash whose one field holds the token of the load in progress.
//
// The lease sits in the value's own key, so any SET or DEL of that key, by any program, voids the load in the same
// step. And as no script touches a second key, a cluster needs no hash tags, a key may have braces of its own, and a
// slot that is half moved cannot part a lease from its value.
//
// Nodes of different versions share a server, so this layout must not change.

// prelude opens every script. It sets lease to the holder's token, or to false.
const prelude = `
local key, field = KEYS[1], 'ttlstore-lease'
local lease = redis.call('TYPE', key).ok == 'hash' and redis.call('HGET', key, field)

local function describe()
	local data = lease or redis.call('GET', key)
	return {lease and 'lease' or data and 'value' or 'nothing', data or '', redis.call('PTTL', key)}
end

local function set(value, ms)
	if ms == '' then redis.call('SET', key, value) else redis.call('SET', key, value, 'PX', ms) end
end
`

// These scripts answer with a [holding].
var (
	readScript = valkey.NewLuaScript(prelude + `return describe()`)

	// Arguments: token, ttl.
	acquireScript = valkey.NewLuaScript(prelude + `
if redis.call('EXISTS', key) == 0 then
	lease = ARGV[1]
	redis.call('HSET', key, field, lease)
	redis.call('PEXPIRE', key, ARGV[2])
end
return describe()`)

	// Argument, if any: the value to remove. The answer is what the key held before.
	takeScript = valkey.NewLuaScript(prelude + `
local held = describe()
if lease or held[2] == ARGV[1] then redis.call('DEL', key) end
return held`)
)

// These scripts answer 1 or 0, for done or not.
var (
	// Arguments: value, ttl.
	setIfAbsentScript = valkey.NewLuaScript(prelude + `
if not lease and redis.call('EXISTS', key) == 1 then return 0 end
set(ARGV[1], ARGV[2])
return 1`)

	// Argument: ttl.
	setTTLScript = valkey.NewLuaScript(prelude + `
if lease then return 0 end
if ARGV[1] ~= '' then return redis.call('PEXPIRE', key, ARGV[1]) end
redis.call('PERSIST', key)
return redis.call('EXISTS', key)`)

	deleteScript = valkey.NewLuaScript(prelude + `
local removed = redis.call('DEL', key)
return lease and 0 or removed`)

	// Arguments: token, ttl.
	renewScript = valkey.NewLuaScript(prelude + `
return lease == ARGV[1] and redis.call('PEXPIRE', key, ARGV[2]) or 0`)

	// Argument: token.
	releaseScript = valkey.NewLuaScript(prelude + `
return lease == ARGV[1] and redis.call('DEL', key) or 0`)

	// Arguments: token, value, ttl.
	commitScript = valkey.NewLuaScript(prelude + `
if lease ~= ARGV[1] then return 0 end
set(ARGV[2], ARGV[3])
return 1`)
)

// A holding is what a key held when a script looked at it.
type holding struct {
	kind   holdingKind
	data   string    // the encoded value, or the lease's token
	millis int64     // as PTTL gives it
	asked  time.Time // no later than the request was sent
}

type holdingKind string

const (
	holdsValue holdingKind = "value"
	holdsLease holdingKind = "lease"
)

func parseHolding(reply valkey.ValkeyMessage, asked time.Time) (holding, error) {
	parts, err := reply.ToArray()
	if err != nil || len(parts) != 3 {
		return holding{}, fmt.Errorf("ttlvalkey: unexpected reply %s", reply.String())
	}
	kind, kindErr := parts[0].ToString()
	data, dataErr := parts[1].ToString()
	millis, millisErr := parts[2].ToInt64()
	return holding{holdingKind(kind), data, millis, asked}, errors.Join(kindErr, dataErr, millisErr)
}

// remaining is the life that the key had left, up to limit.
func (h holding) remaining(limit time.Duration) time.Duration {
	const never = -1
	if h.millis == never || h.millis > limit.Milliseconds() {
		return limit
	}
	return time.Duration(h.millis) * time.Millisecond
}

// ttlArg writes a positive ttl as the scripts take it.
func ttlArg(ttl time.Duration) string {
	if ttl == ttlstore.NoExpiry {
		return ""
	}
	return strconv.FormatInt(wholeMillis(ttl), 10)
}

// wholeMillis rounds down, because a ttl is a limit, but never to zero, which the server would refuse.
func wholeMillis(ttl time.Duration) int64 {
	return max(ttl.Milliseconds(), 1)
}
