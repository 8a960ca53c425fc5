import threading

from flint import ctx

from derivant.balls import working_precision


def test_a_thread_keeps_its_precision_while_another_asks_for_less():
    inside, may_leave, before = threading.Event(), threading.Event(), ctx.prec

    def neighbour():
        with working_precision(20):
            inside.set()
            may_leave.wait(10)

    thread = threading.Thread(target=neighbour)
    with working_precision(500):
        thread.start()
        inside.wait(0.2)
        with working_precision(700):
            nested = ctx.prec
        seen = ctx.prec
    may_leave.set()
    thread.join()
    assert (nested, seen, ctx.prec) == (700, 500, before)
