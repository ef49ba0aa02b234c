package pipeline

import (
	"fmt"
	"strings"
)

// GitHub returns a workflow command for each problem.
func GitHub(checks []Check) (commands []byte) {
	inMessage := []string{"%", "%25", "\r", "%0D", "\n", "%0A"}
	message := strings.NewReplacer(inMessage...)
	property := strings.NewReplacer(append(inMessage, ":", "%3A", ",", "%2C")...)
	for _, check := range checks {
		place := ""
		if check.file() != "" {
			place = fmt.Sprintf("file=%s,line=%d,", property.Replace(check.file()), max(check.Source.Line, 1))
		}
		for _, problem := range check.Problems {
			commands = fmt.Appendf(commands, "::%s %stitle=%s::%s\n", check.Level, place,
				property.Replace("winfit "+string(problem.Rule)), message.Replace(check.Name+": "+problem.Message))
		}
	}
	return commands
}
