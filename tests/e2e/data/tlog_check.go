// Checks what `gatelatch audit prove` prints with the Go project's own note and tlog packages.
// Usage: tlog_check KEY OLDER_CHECKPOINT_FILE < proofs, one a line. It prints a verdict for each.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

type proof struct {
	Checkpoint string
	Record     string
	Seq        int64
	Older      int64
	Proof      []tlog.Hash
}

func open(checkpoint []byte) (tree tlog.Tree, err error) {
	verifier, err := note.NewVerifier(os.Args[1])
	if err != nil {
		return
	}
	signed, err := note.Open(checkpoint, note.VerifierList(verifier))
	if err != nil {
		return
	}
	lines := strings.Split(signed.Text, "\n")
	if tree.N, err = strconv.ParseInt(lines[1], 10, 64); err == nil {
		tree.Hash, err = tlog.ParseHash(lines[2])
	}
	return
}

func check(p proof) error {
	tree, err := open([]byte(p.Checkpoint))
	if err != nil {
		return err
	}
	if p.Older == 0 {
		return tlog.CheckRecord(p.Proof, tree.N, tree.Hash, p.Seq, tlog.RecordHash([]byte(p.Record)))
	}
	saved, err := os.ReadFile(os.Args[2])
	if err != nil {
		return err
	}
	older, err := open(saved)
	if err != nil {
		return err
	}
	return tlog.CheckTree(p.Proof, tree.N, tree.Hash, older.N, older.Hash)
}

func main() {
	for input := json.NewDecoder(os.Stdin); input.More(); {
		var p proof
		if err := input.Decode(&p); err != nil {
			panic(err)
		}
		if err := check(p); err != nil {
			fmt.Println(err)
		} else {
			fmt.Println("ok")
		}
	}
}
