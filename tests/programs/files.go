// Reads, writes, renames and lists files from several threads, and starts a child, all without libc.
package main

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"syscall"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func copyInput(name string, group *sync.WaitGroup) {
	defer group.Done()
	runtime.LockOSThread()
	text, err := os.ReadFile("input")
	check(err)
	check(os.WriteFile(name+".new", text, 0o644))
	check(os.Rename(name+".new", name))
}

func main() {
	var group sync.WaitGroup
	for i := 0; i < 4; i++ {
		group.Add(1)
		go copyInput(fmt.Sprint("copy", i), &group)
	}
	group.Wait()
	_, err := os.ReadDir(".")
	check(err)
	child, err := syscall.ForkExec("/bin/rm", []string{"rm", "copy0"}, nil)
	check(err)
	_, err = syscall.Wait4(child, nil, 0, nil)
	check(err)
}
