! check_gradient must pass right gradients of awkward functions, and fail wrong ones.
! routes: plugin-O2
module awkward
  implicit none
  integer :: which
contains
  real(8) function f(x)
    real(8), intent(in) :: x(:)
    select case (which)
    case (1); f = sum(100*(x(2:) - x(:size(x) - 1)**2)**2 + (1 - x(:size(x) - 1))**2)
    case (2); f = 3*sum(x)
    case (3); f = 7
    case (4); f = sum((x - 1)**4)
    case (5); f = 1d6 + sum(sin(x))
    case (6); f = sum(abs(x - 1.003d0))
    case (7); f = sum(log(x - 0.99d0))
    case (8); f = (1d7 + sum(x**2)) - 1d7
    case (9); f = 1d-20*sum(exp(x))
    case default; f = sum(sin(300*x))
    end select
  end function

  real function single(x)
    real, intent(in) :: x(:)
    single = sum(exp(x)*cshift(x, 1))
  end function

  ! The derivative of the code misses what the rounding to an integer does.
  real(8) function staircase(x)
    real(8), intent(in) :: x(:)
    staircase = sum(x**2 + anint(1d12*x)/1d12)
  end function
end module

program main
  use awkward
  use ferrozyme
  implicit none
  real(8), allocatable :: x(:), g(:)
  logical :: ok
  integer :: trial, i
  do trial = 0, 5
    x = [(1 + mod(trial, 2)*abs(sin(real(i, 8))), i=1, 3*10**(trial/2))]
    g = x
    do which = 1, 10
      call check_gradient(f, x, ok=ok)
      call require(ok)
      call gradient(f, x, g)
      call check_gradient(f, x, g, ok)
      call require(ok)
      g(2) = g(2) + 1d-3*merge(maxval(abs(g)), 1d0, any(g /= 0))
      call check_gradient(f, x, g, ok)
      call require(.not. ok)
    end do
    call check_gradient(single, real(x), ok=ok)
    call require(ok)
    call check_gradient(single, real(x), real(x), ok)
    call require(.not. ok)
    call check_gradient(staircase, x, ok=ok)
    call require(.not. ok)
  end do
  which = 7
  call check_gradient(f, -x, ok=ok)
  call require(.not. ok)
  call check_gradient(f, x(:0), ok=ok)
  call require(ok)
  print '(a)', 'PASS'
contains
  subroutine require(holds)
    logical, intent(in) :: holds
    if (holds) return
    print *, 'FAIL: the wrong verdict for function', which, 'in trial', trial
    error stop 1
  end subroutine
end program
