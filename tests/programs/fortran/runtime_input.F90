! What `read` and `random_number` write over active memory has no derivative, and what they leave keeps its own.
#include "../../support/check.inc"

module kernels
  implicit none
  type :: sample
    integer :: id
    real(8) :: weight(2)
  end type
contains
  subroutine reads(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    character(60) :: line
    type(sample) :: item
    complex(8) :: z
    integer :: status
    write (line, '(4f5.1, i3)') 0.5, 1.5, 2.5, 3.5, 7
    y = y*x(:m)
    item = sample(1, y(:2))
    z = cmplx(y(1), y(2), 8)
    x(1) = z%re*sum(item%weight)
    read (line, *) y(1:5:2), y(2)
    line = '3 0.25 0.75 (2, 3)'
    read (line, *) item, z
    read (line(1:1), *, iostat=status) item%id, y(4), y(6)
    y = y*x(2:m + 1) + item%weight(2)*z%im*x(1)
    y(4) = status/abs(status)
  end subroutine

  subroutine draws(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    integer :: i, seeds
    call random_seed(size=seeds)
    call random_seed(put=[(i, i=1, seeds)])
    y = y**2
    x(1) = sum(y)
    call random_number(y(::2))
    call random_number(x(2))
    y = y*x(:m)
  end subroutine

  subroutine clocks(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    real(8) :: seconds
    integer :: fields(8), ticks
    character(24) :: date
    real(8) :: kept
    common /visible/ kept
    kept = x(2)
    call getarg(0, date)
    call fdate(date)
    seconds = x(1)
    call cpu_time(seconds)
    call system_clock(ticks)
    call date_and_time(date, values=fields)
    y = y*x(:m)*kept + 0*seconds*ticks*fields(1)
  end subroutine

  subroutine namelists(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    character(80) :: line
    real(8) :: rate, scaled, weights(3)
    common /state/ rate, scaled
    integer :: count
    type :: bound
      real(8) :: low, high
    end type
    type(bound) :: limits
    namelist /settings/ rate, weights, count, limits
    weights = x(:3)
    limits = bound(x(4), x(5))
    line = '&settings rate = 0.5, weights(2) = 3, count = 2, limits%low = 4 /'
    read (line, settings)
    scaled = x(6)*rate
    y = y*scaled*x(:m)**rate*product(weights)*count*limits%low*limits%high
  end subroutine
end module

program main
  use checking
  use kernels
  CHECK(reads)
  CHECK(draws)
  CHECK(clocks)
  CHECK(namelists)
  print *, 'PASS'
end program
