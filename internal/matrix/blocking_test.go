package matrix

import "testing"

func TestSplitEvenlyCases(t *testing.T) {
	for _, c := range []struct{ n, limit, multiple, expectedSize, expectedCount int }{
		{0, 100, 8, 8, 0}, // the size stays positive, so that it can be a loop step
		{1, 100, 8, 8, 1},
		{96, 100, 8, 96, 1},
		{97, 100, 8, 56, 2}, // balanced, rather than 96 + 1
		{1000, 192, 16, 176, 6},
		{10, 3, 1, 3, 4},
		{20, 0, 8, 8, 3}, // a limit below multiple counts as multiple
	} {
		if size, count := SplitEvenly(c.n, c.limit, c.multiple); size != c.expectedSize || count != c.expectedCount {
			t.Errorf("n %d, limit %d, multiple %d: got %d parts of %d, expected %d of %d",
				c.n, c.limit, c.multiple, count, size, c.expectedCount, c.expectedSize)
		}
	}
}

// The count must be the minimum that the limit allows, and the size the minimum that covers n with that count.
func TestSplitEvenlyMatchesLinearSearch(t *testing.T) {
	for _, multiple := range []int{1, 3, 16} {
		for limit := range 50 {
			maxSize := multiple
			for maxSize+multiple <= limit {
				maxSize += multiple
			}
			for n := 1; n <= 200; n++ {
				expectedCount, expectedSize := 1, multiple
				for expectedCount*maxSize < n {
					expectedCount++
				}
				for expectedCount*expectedSize < n {
					expectedSize += multiple
				}
				if size, count := SplitEvenly(n, limit, multiple); size != expectedSize || count != expectedCount {
					t.Fatalf("n %d, limit %d, multiple %d: got %d parts of %d, expected %d of %d",
						n, limit, multiple, count, size, expectedCount, expectedSize)
				}
			}
		}
	}
}

func TestCeilDivAndRoundUp(t *testing.T) {
	for _, c := range []struct{ n, divisor, expectedQuotient, expectedRounded int }{
		{0, 4, 0, 0}, {1, 4, 1, 4}, {4, 4, 1, 4}, {5, 4, 2, 8}, {7, 1, 7, 7}, {13, 6, 3, 18},
	} {
		if actual := CeilDiv(c.n, c.divisor); actual != c.expectedQuotient {
			t.Errorf("CeilDiv(%d, %d) = %d, expected %d", c.n, c.divisor, actual, c.expectedQuotient)
		}
		if actual := RoundUp(c.n, c.divisor); actual != c.expectedRounded {
			t.Errorf("RoundUp(%d, %d) = %d, expected %d", c.n, c.divisor, actual, c.expectedRounded)
		}
	}
}
