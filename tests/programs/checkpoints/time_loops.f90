! A time loop gives the same gradient, final state and output under any budget.
module kernel
  implicit none
  integer, parameter :: dp = kind(1d0), n = 400, log_unit = 17
contains
  recursive subroutine relax(u, rate, passes)
    real(dp), intent(inout) :: u(:)
    real(dp), intent(in) :: rate(:)
    integer, intent(in) :: passes
    if (passes == 0) return
    u = u + rate*sin(cshift(u, 1) - u)
    call relax(u, rate, passes - 1)
  end subroutine

  ! The number of steps depends on the state, and each step makes a new array.
  subroutine simulate(state, rate, history, loss)
    real(dp), intent(inout) :: state(n), rate(n)
    real(dp), intent(out) :: history(1000), loss
    real(dp), allocatable :: u(:), next(:)
    real(dp) :: time
    integer :: step
    u = state
    history = 0; loss = 0; time = 0; step = 0
    do while (time < 30)
      step = step + 1
      call relax(u, rate, 1 + mod(step, 2))
      allocate (next(n))
      next = u*(1 - 0.001_dp*u)
      next(1 + mod(7*step, n)) = u(1)*u(n)
      call move_alloc(next, u)
      time = time + 0.1_dp + 0.01_dp*u(5)**2
      history(step) = time
      loss = loss + time*u(9)**2
      if (mod(step, 10) == 0) write (log_unit, *) step
    end do
    rate = rate*u
    do step = 1, 50
      state = state + 0.01_dp*rate*state
      state(2:) = 0.9_dp*state(2:) + 0.1_dp*u(2:)*state(1)
    end do
    loss = loss + sum(state**2)
  end subroutine
end module

program main
  use enzyme
  use kernel
  implicit none
  real(dp), parameter :: h = 1e-6_dp
  real(dp) :: start(2*n), direction(2*n), plain(2*n + 1001), above(2*n + 1001), below(2*n + 1001)
  real(dp) :: values(2*n + 1001), shadows(2*n + 1001), taped(2*n + 1001)
  integer :: i, lines, budgets(3) = [1000, 1, 0]
  start = [(0.5_dp + 0.3_dp*sin(0.1_dp*i), i = 1, n), (0.2_dp + 0.1_dp*cos(0.3_dp*i), i = 1, n)]
  direction = [(cos(1.3_dp*i), i = 1, 2*n)]
  open (log_unit, status='scratch')
  call run(above, h); call run(below, -h)
  lines = lines_written()
  call run(plain, 0.0_dp)
  lines = lines_written()
  do i = 1, size(budgets)
    values = 0; values(:2*n) = start
    shadows = 0; shadows(size(shadows)) = 1
    call enzyme_autodiff(simulate, enzyme_budget, budgets(i), values(1), shadows(1), values(n + 1), shadows(n + 1), &
                         values(2*n + 1), shadows(2*n + 1), values(size(values)), shadows(size(values)))
    if (i == 1) taped = shadows
    call check('final state', values, plain, 1e-12_dp)
    call check('gradient', shadows, taped, 1e-12_dp)
    call check('lines of output', [real(lines_written(), dp)], [real(lines, dp)], 0.0_dp)
  end do
  call check('slope', [dot_product(taped(:2*n), direction)], [(above(size(above)) - below(size(below)))/(2*h)], 1e-6_dp)
  print '(a)', 'PASS'
contains
  subroutine run(all, shift)
    real(dp), intent(out) :: all(2*n + 1001)
    real(dp), intent(in) :: shift
    all(:2*n) = start + shift*direction
    call simulate(all(1), all(n + 1), all(2*n + 1), all(size(all)))
  end subroutine

  integer function lines_written()
    integer :: status, step
    endfile (log_unit)
    rewind (log_unit)
    do lines_written = 0, huge(1) - 1
      read (log_unit, *, iostat=status) step
      if (status /= 0) exit
    end do
    rewind (log_unit)
  end function

  subroutine check(what, got, want, tolerance)
    character(*), intent(in) :: what
    real(dp), intent(in) :: got(:), want(:), tolerance
    if (all(abs(got - want) <= tolerance*(1 + abs(want)))) return
    print *, 'FAIL ', what, ': off by', maxval(abs(got - want))
    error stop 1
  end subroutine
end program
