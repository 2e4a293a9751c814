// Command archive builds the release archives. It needs only Go, so it runs on any system.
//
//	go run ./tools/archive -version 1.2.3 -out dist linux/amd64 windows/amd64
package main

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const program = "./cmd/apdex-stream"

// contents are patterns of what goes into every archive, beside the binary.
var contents = []string{"LICENSE", "README*.md", "CHANGELOG.md", "docs", "deploy"}

var (
	version   = flag.String("version", "0.0.0-dev", "the version that the binary reports")
	out       = flag.String("out", "dist", "the folder to write to")
	trimpath  = flag.Bool("trimpath", false, "keep this machine's paths out of the binary")
	checksums = flag.Bool("checksums", false, "only write SHA256SUMS for the files in the folder")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	for _, platform := range flag.Args() {
		if err := release(platform); err != nil {
			log.Fatalf("%s: %v", platform, err)
		}
	}
	if *checksums {
		if err := writeChecksums(); err != nil {
			log.Fatal(err)
		}
	}
}

// release leaves the archive in the folder, and its files in OS_ARCH for other packagers.
func release(platform string) error {
	system, arch, ok := strings.Cut(platform, "/")
	if !ok {
		return errors.New("expected OS/ARCH")
	}
	stage := filepath.Join(*out, system+"_"+arch)
	name := fmt.Sprintf("apdex-stream_%s_%s_%s", *version, system, arch)
	if err := os.RemoveAll(stage); err != nil {
		return err
	}
	if err := fill(stage, "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch); err != nil {
		return err
	}
	extension, write := ".tar.gz", writeTar
	if system == "windows" {
		extension, write = ".zip", writeZip
	}
	file, err := os.Create(filepath.Join(*out, name+extension))
	if err != nil {
		return err
	}
	log.Print(file.Name())
	return errors.Join(write(file, os.DirFS(stage), name), file.Close())
}

func fill(stage string, env ...string) error {
	_, err := goCommand(env, "build", "-trimpath="+strconv.FormatBool(*trimpath),
		"-ldflags=-s -w -X main.release="+*version, "-o", stage+string(filepath.Separator), program)
	if err != nil {
		return err
	}
	for _, pattern := range contents {
		paths, _ := filepath.Glob(pattern) // it fails only on a malformed pattern
		for _, path := range paths {
			if err := copyPath(filepath.Join(stage, path), path); err != nil {
				return err
			}
		}
	}
	notices, err := licences(env)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(stage, "THIRD_PARTY_LICENSES"), notices, 0o644)
}

func copyPath(to, from string) error {
	if info, err := os.Stat(from); err == nil && info.IsDir() {
		return os.CopyFS(to, os.DirFS(from))
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, content, 0o644)
}

// licences gathers the notices of the modules that are linked in, most of which require that.
func licences(env []string) (notices []byte, err error) {
	list, err := goCommand(env, "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}} {{.Dir}}{{end}}{{end}}", program)
	if err != nil {
		return nil, err
	}
	for _, line := range slices.Compact(slices.Sorted(strings.SplitSeq(strings.TrimSpace(list), "\n"))) {
		module, dir, _ := strings.Cut(line, " ")
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			name := strings.ToUpper(entry.Name())
			if entry.IsDir() || !strings.HasPrefix(name, "LICEN") && !strings.HasPrefix(name, "NOTICE") && !strings.HasPrefix(name, "COPYING") {
				continue
			}
			text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			if err != nil {
				return nil, err
			}
			notices = fmt.Appendf(notices, "==> %s: %s\n\n%s\n", module, entry.Name(), text)
		}
	}
	return notices, nil
}

func goCommand(env []string, args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), os.Stderr
	output, err := cmd.Output()
	return string(output), err
}

// eachFile visits the files of a tree. Modes are set here, since Windows has no execute bit to copy.
func eachFile(tree fs.FS, visit func(path string, mode fs.FileMode, info fs.FileInfo, content []byte) error) error {
	return fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, errInfo := entry.Info()
		content, errRead := fs.ReadFile(tree, path)
		if err := errors.Join(errInfo, errRead); err != nil {
			return err
		}
		mode := fs.FileMode(0o644)
		if path == "apdex-stream" || strings.HasSuffix(path, ".sh") {
			mode = 0o755
		}
		return visit(path, mode, info, content)
	})
}

func writeTar(to io.Writer, tree fs.FS, folder string) error {
	compressed := gzip.NewWriter(to)
	archive := tar.NewWriter(compressed)
	err := eachFile(tree, func(path string, mode fs.FileMode, info fs.FileInfo, content []byte) error {
		if err := archive.WriteHeader(&tar.Header{Name: folder + "/" + path, Mode: int64(mode), Size: info.Size(), ModTime: info.ModTime()}); err != nil {
			return err
		}
		_, err := archive.Write(content)
		return err
	})
	return errors.Join(err, archive.Close(), compressed.Close())
}

func writeZip(to io.Writer, tree fs.FS, folder string) error {
	archive := zip.NewWriter(to)
	err := eachFile(tree, func(path string, _ fs.FileMode, info fs.FileInfo, content []byte) error {
		file, err := archive.CreateHeader(&zip.FileHeader{Name: folder + "/" + path, Method: zip.Deflate, Modified: info.ModTime()})
		if err != nil {
			return err
		}
		_, err = file.Write(content)
		return err
	})
	return errors.Join(err, archive.Close())
}

func writeChecksums() error {
	paths, err := filepath.Glob(filepath.Join(*out, "apdex-stream_*"))
	if err != nil {
		return err
	}
	var sums []byte
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(content), filepath.Base(path))
	}
	return os.WriteFile(filepath.Join(*out, "SHA256SUMS"), sums, 0o644)
}
