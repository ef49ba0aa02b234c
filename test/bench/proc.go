package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// cpuMicroseconds returns a process's user and system time, in steps of 10 ms.
func cpuMicroseconds(pid int) (float64, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}
	fields := strings.Fields(string(stat))
	user, userErr := strconv.ParseFloat(fields[13], 64)
	system, systemErr := strconv.ParseFloat(fields[14], 64)
	return (user + system) * 10_000, errors.Join(userErr, systemErr)
}

// residentMiB returns a process's resident memory now, and at its highest.
func residentMiB(pid int) (now, peak float64, err error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	mebibytes := func(field string) (kibibytes float64) {
		_, rest, _ := strings.Cut(string(status), field)
		_, scanErr := fmt.Sscan(rest, &kibibytes)
		err = errors.Join(err, scanErr)
		return kibibytes / 1024
	}
	now, peak = mebibytes("VmRSS:"), mebibytes("VmHWM:")
	return now, peak, err
}
