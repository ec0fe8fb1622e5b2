package main

// caseFailure is the panic value that carries an error to catchFailure, so that one case fails and the others still run.
type caseFailure struct{ error }

// checkError aborts the current case if err is not nil.
func checkError(err error) {
	if err != nil {
		panic(caseFailure{err})
	}
}

// mustGet returns value, or aborts the current case if err is not nil.
func mustGet[T any](value T, err error) T {
	checkError(err)
	return value
}

// catchFailure calls f and returns the error with which checkError aborted it, or nil. Other panics propagate.
func catchFailure(f func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case caseFailure:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	f()
	return nil
}
