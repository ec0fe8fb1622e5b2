package format

import (
	"bytes"
	"fmt"
	"io"

	"github.com/hinge/hinge/model/motif"
)

// WriteMEME writes a motif's profile in the MEME Suite's minimal motif format, named by its consensus.
// It has no E-value, and gives the format's default of 0.
func WriteMEME(w io.Writer, m *motif.Model) error {
	profile := m.Profile()
	text := bytes.NewBufferString("MEME version 4\n\nALPHABET= " + m.Alphabet() + "\n\n")
	switch {
	case m.Alphabet() != motif.Bases: // the format's RNA has no complements, and so no strands
	case m.Strand() == motif.ForwardStrand:
		text.WriteString("strands: +\n\n")
	default:
		text.WriteString("strands: + -\n\n")
	}
	background := m.BaseFrequencies()
	fmt.Fprintf(text, "Background letter frequencies\nA %.6f C %.6f G %.6f %s %.6f\n\n", background[0], background[1], background[2], m.Alphabet()[3:], background[3])
	fmt.Fprintf(text, "MOTIF %s\n", m.Consensus())
	fmt.Fprintf(text, "letter-probability matrix: alength= 4 w= %d nsites= %d E= 0\n", len(profile), profile.Sites())
	for place := range profile {
		for _, frequency := range profile.Frequencies(place) {
			fmt.Fprintf(text, " %.6f", frequency)
		}
		text.WriteByte('\n')
	}
	_, err := text.WriteTo(w)
	return err
}
