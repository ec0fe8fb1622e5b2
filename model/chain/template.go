package chain

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// windowRules read the first column, which holds words or characters. No rule is language-specific.
const windowRules = `Uword:%x[0,0]
Uw-2:%lower[-2,0]
Uw-1:%lower[-1,0]
Uw:%lower[0,0]
Uw+1:%lower[1,0]
Uw+2:%lower[2,0]
Uww-1:%lower[-1,0]/%lower[0,0]
Uww+1:%lower[0,0]/%lower[1,0]
Ushape:%shape[0,0]
Ushapes:%shape[-1,0]/%shape[0,0]/%shape[1,0]
`

const wordRules = `Uprefix2:%prefix2[0,0]
Uprefix3:%prefix3[0,0]
Uprefix4:%prefix4[0,0]
Usuffix1:%suffix1[0,0]
Usuffix2:%suffix2[0,0]
Usuffix3:%suffix3[0,0]
Usuffix4:%suffix4[0,0]
Usuffix3-1:%suffix3[-1,0]
Usuffix3+1:%suffix3[1,0]
Ushapes-1:%shape[-1,0]/%shape[0,0]
Ushapes+1:%shape[0,0]/%shape[1,0]
`

// singleColumnRules compensate for the absence of further columns, such as the part of speech.
const singleColumnRules = `Uprefix1:%prefix1[0,0]
Usuffix1-1:%suffix1[-1,0]
Usuffix1+1:%suffix1[1,0]
Ushapes-2:%shape[-2,0]/%shape[-1,0]/%shape[0,0]
Ushapes+2:%shape[0,0]/%shape[1,0]/%shape[2,0]
Uendings-1:%suffix2[-1,0]/%suffix2[0,0]
Uendings+1:%suffix2[0,0]/%suffix2[1,0]
Uwshape-1:%lower[-1,0]/%shape[0,0]
Uwshape+1:%shape[0,0]/%lower[1,0]
`

// characterRules replace the affix rules if a token is one character, as is usual for Chinese.
const characterRules = `Uww-2:%lower[-2,0]/%lower[-1,0]
Uww+2:%lower[1,0]/%lower[2,0]
Uaround:%lower[-1,0]/%lower[1,0]
Uwww-1:%lower[-2,0]/%lower[-1,0]/%lower[0,0]
Uwww:%lower[-1,0]/%lower[0,0]/%lower[1,0]
Uwww+1:%lower[0,0]/%lower[1,0]/%lower[2,0]
Ushapes5:%shape[-2,0]/%shape[-1,0]/%shape[0,0]/%shape[1,0]/%shape[2,0]
`

// columnRules are repeated for each further column, with @ replaced by its index.
const columnRules = `Uc@-2:%x[-2,@]
Uc@-1:%x[-1,@]
Uc@:%x[0,@]
Uc@+1:%x[1,@]
Uc@+2:%x[2,@]
Ucc@-2:%x[-2,@]/%x[-1,@]
Ucc@-1:%x[-1,@]/%x[0,@]
Ucc@+1:%x[0,@]/%x[1,@]
Ucc@+2:%x[1,@]/%x[2,@]
Uccc@-1:%x[-2,@]/%x[-1,@]/%x[0,@]
Uccc@:%x[-1,@]/%x[0,@]/%x[1,@]
Uccc@+1:%x[0,@]/%x[1,@]/%x[2,@]
`

// DefaultTemplate returns the feature template that Train uses for Words or Columns if Options.Template is empty.
// It treats the first column as the word, and reads as many columns as the first token has.
func DefaultTemplate(x Tokens) string {
	columnCount, singleCharacterCount := 1, 0
	for i := range x.text.Len() {
		token := x.text.Token(i)
		if i == 0 {
			columnCount = len(token)
		}
		if len(token) > 0 && utf8.RuneCountInString(token[0]) == 1 {
			singleCharacterCount++
		}
	}
	var text strings.Builder
	text.WriteString(windowRules)
	switch {
	case float64(singleCharacterCount) > 0.9*float64(x.text.Len()):
		text.WriteString(characterRules)
	case columnCount == 1:
		text.WriteString(wordRules + singleColumnRules)
	default:
		text.WriteString(wordRules)
	}
	for column := 1; column < columnCount; column++ {
		text.WriteString(strings.ReplaceAll(columnRules, "@", strconv.Itoa(column)))
	}
	return text.String() + "B\n"
}
