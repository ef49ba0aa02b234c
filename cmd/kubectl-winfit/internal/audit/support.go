package audit

import (
	"time"

	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podimages"
)

// supportWarning is about the time that it takes to move a fleet to another build.
const supportWarning = 365 * 24 * time.Hour

// support looks at the newest build of each image, and at the hosts that the pods may use.
func support(containers podimages.Containers, hosts []verdict.Group, now time.Time) (Risk, string) {
	var soonest time.Time
	var words string
	consider := func(build platform.Build, subject string) {
		end, known := build.SupportEnds()
		if !known {
			return
		}
		if soonest.IsZero() || end.Before(soonest) {
			soonest = end
			words = subject + " " + message.Windows(build)
		}
	}
	for _, container := range containers {
		if builds := container.Image.Builds(); len(builds) > 0 {
			consider(builds[len(builds)-1], container.ImageName+" is built for nothing newer than")
		}
	}
	for _, host := range hosts {
		consider(host.Build, "it may use nodes of")
	}
	switch day := soonest.Format(time.DateOnly); {
	case soonest.IsZero() || soonest.Sub(now) > supportWarning:
		return None, ""
	case soonest.Before(now):
		return SupportEnded, words + ", whose security updates ended on " + day
	default:
		return SupportEnding, words + ", whose security updates end on " + day
	}
}
