! `check_gradient`, a part of drivers.inc.

  subroutine do_check_gradient(f, x, g, ok)
    use enzyme, only: enzyme_const
    procedure(scalar_function) :: f
    real(wp), intent(in), contiguous :: x(:)
    real(wp), intent(in), optional :: g(:)
    logical, intent(out), optional :: ok
    real(wp), allocatable :: slope(:), v(:)
    real(wp) :: y, forward, nearby
    integer(int64) :: n
    logical :: is_second_order, is_dual
    n = size(x, kind=int64)
    if (present(g)) call require_same('check_gradient', 'size(g)', size(g, kind=int64), 'size(x)', n)
    allocate (slope(n), v(n))
    if (present(g)) then
      slope(:) = g
    else
      call value_and_gradient(f, n, x, y, slope)
    end if
    call choose_direction(x, v)
    forward = forward_hook(scalar_value, enzyme_const, f, enzyme_const, (n), x, v)

    call taylor_test(f, x, slope, v, is_second_order, nearby)
    call dot_product_test(slope, v, forward, nearby, is_dual)
    if (is_second_order .and. is_dual) then
      print '(a)', 'The gradient is right.'
    else if (is_dual) then
      print '(a)', 'The gradient is WRONG, or f is not smooth at x.'
    else
      print '(a)', 'The gradient is WRONG.'
    end if
    if (present(ok)) ok = is_second_order .and. is_dual
  end subroutine

  ! In proportion to `x`, so that steps suit its units and keep its signs. The program's random numbers are left alone.
  subroutine choose_direction(x, v)
    real(wp), intent(in) :: x(:)
    real(wp), intent(out) :: v(:)
    integer(int64), parameter :: modulus = 2147483647, multiplier = 48271
    integer(int64) :: state, i
    real(wp) :: uniform
    state = 123456789
    do i = 1, size(x, kind=int64)
      state = mod(state*multiplier, modulus)
      uniform = real(state, wp)/real(modulus, wp) - 0.5_wp
      v(i) = (uniform + sign(0.5_wp, uniform))*merge(abs(x(i)), 1.0_wp, abs(x(i)) > sqrt(tiny(x)))
    end do
  end subroutine

  ! What the gradient leaves unexplained of a step's effect falls as the square of the step if it is right, and as the
  ! step if not. Large steps may cross kinks and small ones drown in noise, so the last steady order decides.
  subroutine taylor_test(f, x, g, v, has_passed, nearby)
    procedure(scalar_function) :: f
    real(wp), intent(in), contiguous :: x(:), g(:), v(:)
    logical, intent(out) :: has_passed
    real(wp), intent(out) :: nearby
    integer, parameter :: most_steps = 8
    real(wp), parameter :: first_step = 0.1_wp, ratio = merge(10, 3, precision(1.0_wp) > 10), enough = 1.5_wp
    real(wp), allocatable :: moved(:)
    real(wp) :: y, step, change, remainder, noise, order, last_remainder, last_order
    logical :: is_decided, has_changed
    integer :: row
    allocate (moved(size(x, kind=int64)))
    y = f(x)
    noise = max(4*roughness(f, x, v, first_step/ratio**(most_steps - 1)), 8*epsilon(y)*(abs(y) + sum(abs(g*x))))
    has_passed = .false.; is_decided = .false.; has_changed = .false.
    nearby = 0; last_remainder = 0; last_order = 0
    print '(a10,a13,a9)', 'step', 'remainder', 'order'
    do row = 1, most_steps
      step = first_step/ratio**(row - 1)
      moved(:) = x + step*v
      change = f(moved) - y
      remainder = abs(change - sum(g*(moved - x)))
      if (.not. (remainder <= huge(y))) then
        print '(es10.1,a13)', step, 'not finite'
        last_remainder = 0; last_order = 0
        cycle
      end if
      nearby = abs(change)/step
      if (remainder <= noise .or. (has_changed .and. change == 0)) then
        print '(es10.1,es13.2,a9)', step, remainder, 'rounding'
        if (.not. is_decided .or. last_remainder > max(noise, remainder)*ratio**enough) has_passed = .true.
        exit
      end if
      order = 0
      if (last_remainder > 0) then
        order = log(last_remainder/remainder)/log(ratio)
        print '(es10.1,es13.2,f9.2)', step, remainder, order
      else
        print '(es10.1,es13.2)', step, remainder
      end if
      if (order > 0.75_wp .and. abs(order - last_order) < 0.25_wp) then
        is_decided = .true.
        has_passed = order > enough
      end if
      has_changed = has_changed .or. change /= 0
      last_remainder = remainder; last_order = order
    end do
    print '(2a)', 'Taylor test: ', merge('passed', 'FAILED', has_passed)
  end subroutine

  ! The rounding error in `f`, from second differences over a step so small that they hold nothing else.
  real(wp) function roughness(f, x, v, step)
    procedure(scalar_function) :: f
    real(wp), intent(in) :: x(:), v(:), step
    real(wp), allocatable :: moved(:)
    real(wp) :: values(7)
    integer :: k
    allocate (moved(size(x, kind=int64)))
    do k = 1, 7
      moved(:) = x + k*step*v
      values(k) = f(moved)
    end do
    roughness = maxval(abs(values(:5) - 2*values(2:6) + values(3:)))
    if (.not. (roughness <= huge(roughness))) roughness = 0
  end function

  ! At a minimum both sides are noise, so they are measured against the `nearby` slope as well.
  subroutine dot_product_test(g, v, forward, nearby, has_passed)
    real(wp), intent(in) :: g(:), v(:), forward, nearby
    logical, intent(out) :: has_passed
    real(wp) :: error
    error = abs(sum(g*v) - forward)/max(sum(abs(g*v)), abs(forward), nearby, tiny(error))
    has_passed = error <= sqrt(epsilon(error))
    print '(3a,es7.1,a)', 'Dot-product test: ', merge('passed', 'FAILED', has_passed), ' (relative error ', error, ')'
  end subroutine
