package nearest

import (
	"hash/maphash"
	"sync/atomic"
)

// idTable is a sharded open-addressing hash table from id to location, for ids that differ from their location.
// Snapshots share it without locks. An entry is only a hint that a reader validates against its own snapshot, so the writer
// can add entries at any time. Entries are never modified: the writer copies the table and replaces an overloaded shard
// by one with only the live rows.
type idTable [1 << shardBits]*shard

const shardBits = 8

type shard struct {
	entries   []atomic.Uint32 // location + 1, or 0 if empty
	usedCount int             // accessed only by the writer
}

// Repeated puts of one id leave stale entries on its probe sequence. A probe longer than maxProbeLength triggers a rehash.
const maxProbeLength = 64

var idSeed = maphash.MakeSeed()

// probeSequence is the state of a pseudo-random probe sequence over a shard, seeded by the hash of an id.
type probeSequence uint64

func startProbe(id int) (shardIndex int, p probeSequence) {
	hash := maphash.Comparable(idSeed, id)
	return int(hash % (1 << shardBits)), probeSequence(hash)
}

func (p *probeSequence) nextEntry(s *shard) *atomic.Uint32 {
	entry := &s.entries[uint64(*p)>>32*uint64(len(s.entries))>>32]
	*p = *p*0xd1342543de82ef95 + 1
	return entry
}

// findLocation returns the location of the live row with id, or noLocation.
func (snap *snapshot) findLocation(id int) rowLocation {
	if uint(id) < uint(snap.identityPrefix) {
		return rowLocation(id)
	}
	return snap.lookUpLocation(id)
}

// lookUpLocation is findLocation for an id outside [0, identityPrefix).
func (snap *snapshot) lookUpLocation(id int) rowLocation {
	if foundID, isLive := snap.getLiveID(rowLocation(id)); isLive && foundID == id {
		return rowLocation(id)
	}
	if snap.table == nil {
		return noLocation
	}
	shardIndex, p := startProbe(id)
	for s := snap.table[shardIndex]; s != nil; {
		location := rowLocation(p.nextEntry(s).Load() - 1)
		if location == noLocation {
			break
		}
		if foundID, isLive := snap.getLiveID(location); isLive && foundID == id {
			return location
		}
	}
	return noLocation
}

// insertEntry adds location unless it is already on the probe sequence, and returns the number of entries that it skipped.
func (s *shard) insertEntry(p probeSequence, location rowLocation) (probeLength int) {
	for ; ; probeLength++ {
		entry := p.nextEntry(s)
		switch rowLocation(entry.Load() - 1) {
		case noLocation:
			entry.Store(uint32(location) + 1)
			s.usedCount++
			return probeLength
		case location:
			return probeLength
		}
	}
}

// indexID records that the live row with id is at location.
func (tx *transaction) indexID(id int, location rowLocation) {
	if rowLocation(id) == location {
		return
	}
	shardIndex, p := startProbe(id)
	tx.reserveEntries(shardIndex, 1)
	if tx.table[shardIndex].insertEntry(p, location) > maxProbeLength {
		tx.rehashShard(shardIndex, 0)
	}
}

// reserveEntries keeps a shard's load factor at most 4/5 after extraCount more entries.
func (tx *transaction) reserveEntries(shardIndex, extraCount int) {
	if tx.table == nil || tx.table[shardIndex] == nil || 5*(tx.table[shardIndex].usedCount+extraCount) > 4*len(tx.table[shardIndex].entries) {
		tx.rehashShard(shardIndex, extraCount)
	}
}

// rehashShard replaces a shard by one without stale entries, whose load factor will be 2/3 after extraCount more entries.
func (tx *transaction) rehashShard(shardIndex, extraCount int) {
	if !tx.ownsTable {
		table := new(idTable)
		if tx.table != nil {
			*table = *tx.table
		}
		tx.table, tx.ownsTable = table, true
	}
	liveEntries := tx.scratch.liveEntries[:0]
	if old := tx.table[shardIndex]; old != nil {
		for i := range old.entries {
			location := rowLocation(old.entries[i].Load() - 1)
			if id, isLive := tx.getLiveID(location); isLive {
				liveEntries = append(liveEntries, idEntry{id, location})
			}
		}
	}
	s := &shard{entries: make([]atomic.Uint32, (len(liveEntries)+extraCount)*3/2+8)}
	for _, entry := range liveEntries {
		// Segment indexes are reused, so a stale entry's location may hold an id of another shard.
		if homeShard, p := startProbe(entry.id); homeShard == shardIndex {
			s.insertEntry(p, entry.location)
		}
	}
	tx.table[shardIndex], tx.scratch.liveEntries = s, liveEntries
}

type idEntry struct {
	id       int
	location rowLocation
}
