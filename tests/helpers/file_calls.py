"""Changes files in the working folder in every way, and prints what came of each."""

import ast
import ctypes
import errno
import os
import socket
import subprocess
import threading

libc = ctypes.CDLL(None, use_errno=True)
NEW = os.O_WRONLY | os.O_CREAT


def c(name, *args):
    if getattr(libc, name)(*args) < 0:
        raise OSError(ctypes.get_errno(), name)


def put(name, flags=NEW, mode=0o666, **where):
    fd = os.open(name, flags, mode, **where)
    os.write(fd, b"text")
    result = os.get_blocking(fd), os.get_inheritable(fd), os.readlink(f"/proc/self/fd/{fd}")
    os.close(fd)
    return result


def nameless():
    fd = os.open(".", os.O_TMPFILE | os.O_WRONLY)
    os.fchmod(fd, 0o640)
    c("linkat", -100, b"/proc/self/fd/%d" % fd, -100, b"named", 0x400)


def serve(name):
    with socket.socket(socket.AF_UNIX) as server, socket.socket(socket.AF_UNIX) as client:
        server.bind(name)
        server.listen()
        client.connect(name)


def in_thread(work):
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()


def sh(script):
    return subprocess.run(["bash", "-ec", script], stdout=-1, stderr=-2).stdout


STEPS = r"""
put("a"); put("a", NEW | os.O_EXCL); put("a", os.O_WRONLY | os.O_APPEND); put("no/a"); put("a/b")
put("a/"); put("."); put(""); put("x" * 300); put("missing", os.O_WRONLY); put("é\n ")
os.umask(0o027); os.mkdir("d"); os.mkdir("d"); os.mkdir("d/e/"); os.mkdir("."); put("d/../d/./f")
put("g", dir_fd=os.open("d", os.O_RDONLY)); put("/w/d//h"); put("/tmp/out"); put("../w/up")
os.symlink("d/e", "le"); put("le/i"); put("le/../j"); os.symlink("/w/d/new", "far"); put("far")
put("far", NEW | os.O_NOFOLLOW); put("far", NEW | os.O_EXCL); os.symlink("loop", "loop")
put("loop"); os.symlink("/w/d", "/tmp/in"); put("/tmp/in/k"); os.symlink("/tmp/out", "out")
put("out"); os.unlink("le/"); os.rmdir("le"); os.rmdir("d"); os.unlink("d"); os.rmdir("d/.")
os.rename("a", "d/a"); os.rename("d", "top"); os.rename("top", "d"); os.rename("d/a", "/tmp/a")
os.rename("d/a/", "b"); c("renameat2", -100, b"d/a", -100, b"up", 2); os.link("up", "hard")
c("renameat2", -100, b"d/a", -100, b"up", 1); os.link("far", "far2", follow_symlinks=False)
c("linkat", -100, b"far", -100, b"far3", 0x400); os.link("d", "dd"); nameless()
os.truncate("hard", 2); os.chmod("far", 0o600); os.fchmod(os.open("d/f", os.O_RDONLY), 0o604)
os.chmod("d/e", 0o500); put("d/e/denied"); os.access("d/e", os.W_OK); os.access("d", os.W_OK)
os.access(".", os.W_OK); os.access("missing", os.W_OK); os.chmod("d/e", 0o700)
c("fchmodat", -100, b"d/g", 0o444, 0x100); put("d/g"); os.chown("up", -1, os.getgid())
os.chown("up", 0, 0); os.lchown("far", os.getuid(), -1); os.utime("up", (1, 2))
os.stat("up").st_mtime; os.utime("far", (3, 4), follow_symlinks=False); os.lstat("far").st_mtime
os.utime(os.open("d", os.O_RDONLY), (5, 6)); os.stat("d").st_mtime; os.utime("."); os.utime("no")
os.setxattr("up", "user.a", b"b"); os.getxattr("up", "user.a"); os.removexattr("up", "user.a")
os.listxattr("up"); os.mkfifo("pipe"); sh("echo through > pipe & cat pipe"); serve("d/socket")
serve("/tmp/socket"); serve("\0abstract"); in_thread(lambda: (put("t"), serve("ts")))
os.chmod("up", 0o4755); put("setuid", mode=0o2755); os.mknod("device", 0o20000, 259)
sh("echo one > s; sed -i s/one/two/ s; mv s s2; cat s2; echo more > /dev/stdout")
sh("{ echo a; echo b >> /dev/stdout; } > log; cat log; cp /bin/echo prog; ./prog ran")
sh("rm d/socket; cp -a d copy; tar cf /tmp/t.tar -C d .; mkdir x; tar xf /tmp/t.tar -C x")
sh("mkdir -p p/q/r; cd p/q; touch ../../z; cd /w; rm -r p; git init -q repo; ls repo/.git")
"""

for step in ast.parse(STEPS).body:
    try:
        result = eval(ast.unparse(step))
    except OSError as error:
        result = errno.errorcode[error.errno]
    print(ast.unparse(step), "->", result)
print(sh(r"find . -mindepth 1 -printf '%p %M %n %l %U\n' | sort").decode())
