! Steps that write, read, draw random numbers or copy what is changed later give the same result when they run again.
! routes: plugin-O2 opt-O2
include '../../support/cases.inc'

module models
  use cases
  implicit none
  integer, parameter :: steps = 900
  real(dp), allocatable :: field(:)
  real(dp) :: spent
contains
  subroutine mix(u, rate)
    real(dp), intent(inout) :: u(n)
    real(dp), intent(in) :: rate
    u = u + rate*sin(cshift(u, 1) - u)
  end subroutine

  subroutine logs(x, y)
    real(dp) :: x(n), y(n), now
    character(20) :: label, name
    integer :: step, unit, status
    open (newunit=unit, status='scratch')
    y = x
    do step = 1, steps
      call mix(y, 0.01_dp*x(1))
      write (label, '(i0)') step
      name = 'step '//trim(label)
      write (unit, *, iostat=status) trim(name), y(1)
      if (status /= 0) exit
      if (name(6:6) == '3') y(len_trim(name)) = y(2)*y(3)
      call cpu_time(now)
      spent = now
    end do
    close (unit)
  end subroutine

  ! Each step uses the noise that the one before drew.
  subroutine draws(x, y)
    real(dp) :: x(n), y(n), noise(n), chance
    integer :: step
    y = x
    noise = 0.5_dp
    do step = 1, steps
      y = y*(1 + 0.01_dp*(noise - 0.5_dp)*y)
      call random_number(noise)
      call random_number(chance)
      if (chance < 0.3_dp) call mix(y, 0.01_dp)
    end do
  end subroutine

  subroutine reads(x, y)
    real(dp) :: x(n), y(n), forcing(n), rate
    integer :: step, unit, i
    open (newunit=unit, status='scratch', form='unformatted')
    do step = 1, steps/10
      write (unit) 0.0002_dp*step, [(sin(real(i*step, dp)), i = 1, n)]
    end do
    rewind (unit)
    y = x
    forcing = 1
    rate = 0
    do step = 1, steps
      y = y*(1 + 0.001_dp*forcing*y)
      if (mod(step, 10) == 1) read (unit) rate, forcing
      call mix(y, rate)
    end do
    close (unit)
  end subroutine

  subroutine copies(x, y)
    real(dp) :: x(n), y(n), inflow(n), work(n)
    integer :: step, order(n), current(n), i
    order = [(mod(5*i, n) + 1, i = 1, n)]
    inflow = x**2
    y = x
    do step = 1, steps
      work = inflow
      current = order
      work(mod(step, n) + 1) = 0
      current(mod(step, n) + 1) = 1
      do i = 1, n
        y(i) = y(i) + 0.001_dp*work(current(i))*cos(y(i))
      end do
    end do
    inflow = y
    order = 2
    y = y*inflow(order + int(y))
  end subroutine

  subroutine nests(x, y)
    real(dp) :: x(n), y(n)
    real(dp), target :: one(n), other(n)
    real(dp), pointer :: old(:), new(:), spare(:)
    integer :: day, hour
    one = x
    field = x
    old => one; new => other
    do day = 1, 40
      do hour = 1, 20 + mod(day, 3)
        new = old + 0.002_dp*field*cos(old)
        spare => old; old => new; new => spare
      end do
      call mix(field, 0.1_dp*old(day))
      x(day) = x(day)*old(1)
    end do
    y = old*field
    deallocate (field)
  end subroutine
end module

program main
  use models
  call check('logs', logs)
  call check('draws', draws)
  call check('reads', reads)
  call check('copies', copies)
  call check('nests', nests)
  call finish()
end program
