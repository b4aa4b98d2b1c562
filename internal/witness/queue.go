package witness

// A queue is a binary heap of states: the lowest estimate first, and then the newest.
// An item has the estimate in its high half and the state's complement in its low half,
// so one comparison orders two. Package container/heap would allocate for each.
type queue []uint64

func (q *queue) push(estimate, state int32) {
	h := append(*q, uint64(estimate)<<32|uint64(^uint32(state)))
	for i := len(h) - 1; i > 0 && h[i] < h[(i-1)/2]; i = (i - 1) / 2 {
		h[i], h[(i-1)/2] = h[(i-1)/2], h[i]
	}
	*q = h
}

func (q *queue) pop() int32 {
	h, top := *q, (*q)[0]
	h[0] = h[len(h)-1]
	h = h[:len(h)-1]
	for i, child := 0, 1; child < len(h); i, child = child, 2*child+1 {
		if child+1 < len(h) && h[child+1] < h[child] {
			child++
		}
		if h[i] < h[child] {
			break
		}
		h[i], h[child] = h[child], h[i]
	}
	*q = h
	return int32(^uint32(top))
}
