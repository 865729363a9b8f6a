//! Sockets within one seeded program.

use std::collections::HashSet;

use crate::noise::Suite;
use crate::run;

/// Prints its addresses, how the bytes came in, and the time.
const ECHO: &str = r#"listener, _ := net.Listen("tcp", "127.0.0.1:0")
    go func() {
        for {
            c, err := listener.Accept()
            if err != nil { return }
            fmt.Println(c.RemoteAddr())
            go func() { io.Copy(c, c); c.Close() }()
        }
    }()
    var wg sync.WaitGroup
    for _, size := range []int{1, 100_000, 6 << 20} {
        wg.Go(func() {
            c, _ := net.Dial("tcp", listener.Addr().String())
            go func() { (&net.Buffers{make([]byte, size), {1}}).WriteTo(c); c.(*net.TCPConn).CloseWrite() }()
            total, reads, buffer := 0, 0, make([]byte, 1<<20)
            for n, err := c.Read(buffer); err == nil; n, err = c.Read(buffer) { total += n; reads++ }
            if total != size+1 { panic(total) }
            fmt.Println(c.LocalAddr(), c.RemoteAddr(), reads, time.Now().UnixNano())
        })
    }
    wg.Wait()"#;

#[test]
fn connections_repeat_exactly() {
    for seed in ["--seed 41", "--seed 10000000041"] {
        let outputs = HashSet::<_>::from_iter((0..3).map(|_| run(seed, ECHO).passed().stdout));
        assert_eq!(outputs.len(), 1, "{outputs:#?}");
    }
}

#[test]
fn a_port_that_one_schedule_leaves_open_is_free_for_the_next() {
    let code = r#"listener, _ := net.Listen("tcp", "127.0.0.1:0")
        listener.Close()
        fmt.Print(listener.Addr())"#;
    let address = run("", code).passed().stdout;
    // A large heap makes a run take longer to go.
    let code = format!(
        r#"if _, err := net.Listen("tcp", "{address}"); err != nil {{ panic(err) }}
        bytes.Repeat([]byte{{1}}, 4<<20)"#
    );
    run("--explore 100", &code).passed();
}

#[test]
fn the_clock_stays_virtual_after_a_refusal_and_before_an_accept() {
    let code = r#"closed, _ := net.Listen("tcp", "127.0.0.1:0")
        closed.Close()
        _, refusal := net.Dial("tcp", closed.Addr().String())
        listener, _ := net.Listen("tcp", "127.0.0.1:0")
        c, _ := net.Dial("tcp", listener.Addr().String())
        c.SetReadDeadline(time.Now().Add(time.Hour))
        _, timeout := c.Read(make([]byte, 1))
        c.SetReadDeadline(time.Time{})
        time.AfterFunc(time.Hour, func() { listener.Close() })
        _, reset := c.Read(make([]byte, 1))
        fmt.Print(errors.Is(refusal, syscall.ECONNREFUSED), os.IsTimeout(timeout), errors.Is(reset, syscall.ECONNRESET))"#;
    assert_eq!(run("--seed 42 --timeout 1m", code).passed().stdout, "true true true");
}

#[test]
fn a_socket_that_is_lent_or_has_small_buffers_still_works() {
    for change in
        ["raw, _ := c.SyscallConn(); raw.Control(func(uintptr) {})", "c.SetWriteBuffer(1)"]
    {
        let code = format!(
            r#"listener, _ := net.ListenTCP("tcp", &net.TCPAddr{{IP: net.IPv4(127, 0, 0, 1)}})
            go func() {{
                c, _ := listener.AcceptTCP()
                c.Write([]byte("x"))
                time.Sleep(time.Second)
                {change}
                c.Write(make([]byte, 200_000))
                c.Close()
            }}()
            c, _ := net.Dial("tcp", listener.Addr().String())
            fmt.Print(io.Copy(io.Discard, c))"#
        );
        assert_eq!(run("--seed 43 --timeout 1m", &code).passed().stdout, "200001 <nil>");
    }
}

#[test]
fn a_test_whose_two_ends_both_read_is_a_deadlock() {
    let suite = Suite::new(
        r#"func TestSilence(t *testing.T) {
            listener, _ := net.Listen("tcp", "127.0.0.1:0")
            go func() { for { c, _ := listener.Accept(); go c.Read(make([]byte, 1)) } }()
            c, _ := net.Dial("tcp", listener.Addr().String())
            c.Read(make([]byte, 1))
        }"#,
    );
    suite.test("--explore 3").ended_with(1).says("gol: deadlock in schedule 1 of 3, and in 2 more");
}

#[test]
fn secrets_repeat_in_a_test_and_nowhere_else() {
    let suite =
        Suite::new("import \"crypto/rand\"\nfunc TestKey(t *testing.T) { println(rand.Text()) }");
    let key = || suite.test("--seed 1").passed().stdout.lines().next().map(str::to_owned);
    assert_eq!(key(), key());

    let key = || run("--seed 1", "import \"crypto/rand\"\nfmt.Print(rand.Text())").passed().stdout;
    assert_ne!(key(), key());
}
