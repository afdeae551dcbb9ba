import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.async
import kotlinx.coroutines.coroutineScope
import kotlinx.coroutines.delay
import kotlinx.coroutines.withContext
import org.springframework.web.bind.annotation.GetMapping
import org.springframework.web.bind.annotation.PathVariable
import org.springframework.web.bind.annotation.RestController

/** The paths of Routes as coroutines, for Reactive to serve. */
@RestController
class Suspending {
    private val kinds = Kinds()

    @GetMapping("/kind/{kind}")
    suspend fun direct(@PathVariable("kind") kind: Int) = kinds.accept(kind)

    @GetMapping("/nested/{kind}")
    suspend fun resumed(@PathVariable("kind") kind: Int) = coroutineScope {
        async(Dispatchers.Default) {
            delay(1)
            kinds.accept(kind)
        }.await()
    }

    @GetMapping("/handed/{kind}")
    suspend fun handed(@PathVariable("kind") kind: Int) = withContext(Dispatchers.IO) { kinds.accept(kind) }
}
