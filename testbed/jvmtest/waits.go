package jvmtest

import "testing"

const cuedWaits = `public class CuedWaits {
	public static void main(String[] args) throws Exception {
		System.out.println("ready");
		System.in.read();
		switch (args[0]) {
			case "mix": Waits.mix(); break;
			case "crowd": Waits.crowd(); break;
			default: Waits.owners(args[0].equals("reentrant"));
		}
		System.out.println("started");
		System.in.read();
		if (args[0].equals("mix")) Waits.endMix();
		Waits.PORTS.forEach(Incidents::truth);
		Waits.NANOS.forEach((method, nanos) -> Incidents.truth(method + "_ms", nanos.get() / 1_000_000));
		System.out.println("done");
	}
}`

// CuedWaits is a mode of Waits that begins at a line of input. At the next it prints its truths and "done", and exits.
func CuedWaits(t testing.TB, jdk JDK, mode string, wrapper ...string) Program {
	t.Helper()
	incidents := Classes(t, jdk, "Incidents")
	return Program{
		Main: "CuedWaits", Source: cuedWaits, Args: []string{mode}, Flags: []string{"-Xmx64m"}, Wrapper: wrapper,
		Classpath: []string{incidents, Classes(t, jdk, "Waits", incidents)},
	}
}
