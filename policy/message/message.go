// Package message makes sentences of reasons. No other package words a decision or a verdict.
//
// A sentence names what is at fault and a fix. That of a decision holds no count
// of nodes, so that a second call for the same pod writes the same words.
package message

import (
	"slices"
	"strings"

	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/text"
)

// Bounds on a sentence, which goes into an annotation and a header, and on users' text in it.
const (
	longestMessage = 2000
	longestValue   = 256
	mostContainers = 8
	mostNodes      = 3
)

// RequiresHyperV is the denial of the chart's policy winfit-require-isolation.
const RequiresHyperV = "this namespace requires Hyper-V isolation: a pod must not be HostProcess, " +
	"and needs a Hyper-V RuntimeClass, or a Linux nodeSelector and no nodeName"

// Of returns one sentence on one line, or "" for nil.
func Of(r reason.Reason) string { return Line(sentence(r)) }

// Brief is Of for a table's row, where a long reason that holds for every row is told elsewhere.
func Brief(r reason.Reason) string {
	switch r.Code() {
	case reason.CodeDenied:
		return "the pod is denied"
	case reason.CodeImageUnknown:
		return "if it can run the images, which were not all read"
	case reason.CodeClassMissing, reason.CodeClassUnknown:
		return "its class was not found"
	default:
		return Of(r)
	}
}

// Line makes any text safe for a warning header, a denial and a terminal.
func Line(words string) string { return text.Printable(text.Truncate(words, longestMessage)) }

// Each returns the sentences of some reasons, each once.
func Each(reasons []reason.Reason) (sentences []string) {
	for _, r := range reasons {
		// A denial quotes the reason for it.
		if next := Of(r); !slices.ContainsFunc(sentences, func(said string) bool { return strings.Contains(said, next) }) {
			sentences = append(sentences, next)
		}
	}
	return sentences
}

// All returns the sentences of some reasons as one line.
func All(reasons []reason.Reason) string { return Join(Each(reasons)...) }

// Join makes one line of some sentences, leaving out those that are empty.
func Join(sentences ...string) string {
	isEmpty := func(sentence string) bool { return sentence == "" }
	return strings.Join(slices.DeleteFunc(slices.Clone(sentences), isEmpty), ". Also, ")
}

func sentence(r reason.Reason) string {
	for _, topic := range []func(reason.Reason) string{ofOutcome, ofChoice, ofWarning, ofPod, ofImages, ofEntries, ofNodes, ofStored, ofClasses} {
		if words := topic(r); words != "" {
			return words
		}
	}
	return ""
}
