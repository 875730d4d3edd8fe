! Checks and times a kernel. Each kernel includes this file, so that it is one translation unit.
!
!   KERNEL small|large         prints one line of name=value measurements, if the checks pass
!   KERNEL small|large check   only checks the derivatives, and prints PASS
!
! Some kernels, when compiled with -cpp -DLANES, time one tangent of width 8 against a scalar one instead.
module harness
  use, intrinsic :: iso_fortran_env, only: int64, dp => real64, error_unit
  implicit none
  private
  public :: benchmark, benchmark_lanes, uniform, peak_kib

  ! x holds the active inputs end to end, dx their shadows, x0 their starting values and dir the
  ! direction of the checks. A kernel's setup fills x0 and dir.
  real(dp), allocatable, public :: x(:), dx(:), x0(:), dir(:)
  ! Active scratch space and its shadow, for a kernel that allocates them.
  real(dp), allocatable, public :: work(:), dwork(:)
  real(dp), public :: loss = 0, dloss = 0
  ! The same shadows with a column for each lane, and the bytes from one column to the next.
  integer, parameter, public :: width = 8, scalar_stride = 8
  real(dp), allocatable, public :: dxs(:, :), dworks(:, :)
  real(dp), public :: dlosses(width)
  integer, public :: x_stride, work_stride

  abstract interface
    subroutine kernel_setup(large)
      logical, intent(in) :: large
    end subroutine kernel_setup
    subroutine kernel_call()
    end subroutine kernel_call
  end interface

  type :: tolerances
    real(dp) :: difference = 1.0e-5_dp, tangent = 1.0e-8_dp, loss = 1.0e-10_dp
  end type tolerances
  type(tolerances) :: allowed

  integer, parameter :: primal = 1, reverse = 2, forward = 3
  procedure(kernel_call), pointer :: call_primal, call_reverse, call_forward
  ! The inputs depend on a volatile read and the outputs feed a volatile write, so every call stays.
  real(dp), volatile :: zero = 0, sink = 0
  integer, volatile :: probe = 1

contains

  ! The whole of a kernel's main program; difference_step is the step of its finite difference.
  ! A kernel that computes in single precision says so, and is checked to that precision.
  subroutine benchmark(setup, run_primal, run_reverse, run_forward, difference_step, single)
    procedure(kernel_setup) :: setup
    procedure(kernel_call) :: run_primal, run_reverse, run_forward
    real(dp), intent(in) :: difference_step
    logical, intent(in), optional :: single
    character(len=16) :: size_name, action
    real(dp) :: first, best(3)

    call get_command_argument(1, size_name)
    call get_command_argument(2, action)
    if (all(size_name /= ['small', 'large']) .or. (action /= '' .and. action /= 'check')) then
      write (error_unit, '(a)') 'arguments: small|large [check]'
      stop 2
    end if
    if (present(single)) then
      if (single) allowed = tolerances(difference=1.0e-3_dp, tangent=1.0e-4_dp, loss=1.0e-5_dp)
    end if
    call_primal => run_primal
    call_reverse => run_reverse
    call_forward => run_forward
    call setup(size_name == 'large')
    x = x0
    dx = dir

    if (action == 'check') then
      call check(difference_step)
      print '(a)', 'PASS'
      return
    end if
    first = timed_call(reverse, 0.0_dp)
    best = least_times()
    call check(difference_step)
    print '(4(a,es11.5),a,i0)', 'primal_s=', best(primal), ' reverse_s=', best(reverse), &
      ' forward_s=', best(forward), ' first_reverse_s=', first, ' peak_kib=', peak_kib()
  end subroutine benchmark

  ! Lane k goes k times as far as dir, so its tangent must be k times the scalar one.
  subroutine benchmark_lanes(setup, run_forward, run_lanes)
    procedure(kernel_setup) :: setup
    procedure(kernel_call) :: run_forward, run_lanes
    character(len=16) :: size_name
    real(dp) :: scalar, wide
    real(dp) :: start, finish
    integer :: round, lane

    call get_command_argument(1, size_name)
    call setup(size_name == 'large')
    call_forward => run_forward
    dx = dir
    if (.not. allocated(dwork)) allocate (dwork(0))
    allocate (dxs(size(dx), width), dworks(size(dwork), width))
    x_stride = scalar_stride*size(dx)
    work_stride = scalar_stride*size(dwork)
    scalar = huge(scalar)
    wide = huge(wide)
    do round = 1, merge(5, 200, size_name == 'large')
      scalar = min(scalar, timed_call(forward, 0.0_dp))
      x = x0
      dworks = 0
      do lane = 1, width
        dxs(:, lane) = lane*dir
      end do
      call cpu_time(start)
      call run_lanes()
      call cpu_time(finish)
      wide = min(wide, finish - start)
    end do
    do lane = 1, width
      call require('a lane against the scalar tangent', dlosses(lane), lane*dloss, allowed%tangent)
    end do
    print '(2(a,es11.5))', 'forward_s=', scalar, ' lanes_s=', wide
  end subroutine benchmark_lanes

  ! The next n numbers of a fixed Lehmer sequence, uniform in (lo, hi).
  function uniform(n, lo, hi) result(r)
    integer, intent(in) :: n
    real(dp), intent(in) :: lo, hi
    real(dp), allocatable :: r(:)
    integer(int64), save :: seed = 20240229
    integer :: i

    allocate (r(n))
    do i = 1, n
      seed = mod(48271*seed, 2147483647_int64)
      r(i) = lo + (hi - lo)*(seed/2147483647.0_dp)
    end do
  end function uniform

  ! Processor seconds of one call at x0 + shift*dir; restoring the state and the seeds is not timed.
  function timed_call(mode, shift) result(seconds)
    integer, intent(in) :: mode
    real(dp), intent(in) :: shift
    real(dp) :: seconds
    real(dp) :: start, finish

    x = x0 + (shift + zero)*dir
    loss = 0
    if (mode == reverse) dx = 0
    if (mode == forward) dx = dir
    if (mode /= primal .and. allocated(dwork)) dwork = 0
    dloss = merge(1, 0, mode == reverse)
    call cpu_time(start)
    select case (mode)
    case (primal)
      call call_primal()
    case (reverse)
      call call_reverse()
    case (forward)
      call call_forward()
    end select
    call cpu_time(finish)
    sink = loss + dloss + dx(probe)
    seconds = finish - start
  end function timed_call

  ! Interleaves samples of the three modes and keeps the least time per call of each.
  function least_times() result(best)
    real(dp), parameter :: sample_s = 2.0e-3_dp, budget_s = 0.65_dp
    real(dp) :: best(3), spent(3), elapsed
    integer :: samples(3), mode, calls

    best = huge(best)
    spent = 0
    samples = 0
    do while (any(spent < budget_s .or. samples < 3))
      mode = minloc(spent, dim=1, mask=spent < budget_s .or. samples < 3)
      elapsed = 0
      calls = 0
      do while (elapsed < sample_s)
        elapsed = elapsed + timed_call(mode, 0.0_dp)
        calls = calls + 1
      end do
      best(mode) = min(best(mode), elapsed/calls)
      spent(mode) = spent(mode) + elapsed
      samples(mode) = samples(mode) + 1
    end do
  end function least_times

  ! The most resident memory that this process has had.
  integer(int64) function peak_kib()
    character(len=*), parameter :: label = 'VmHWM:'
    character(len=80) :: line
    integer :: unit

    open (newunit=unit, file='/proc/self/status', action='read')
    do
      read (unit, '(a)') line
      if (index(line, label) == 1) exit
    end do
    close (unit)
    read (line(len(label) + 1:), *) peak_kib
  end function peak_kib

  subroutine check(h)
    real(dp), intent(in) :: h
    real(dp) :: plain, above, slope, projected

    sink = timed_call(primal, 0.0_dp)
    plain = loss
    sink = timed_call(primal, h)
    above = loss
    sink = timed_call(primal, -h)
    slope = (above - loss)/(2*h)
    sink = timed_call(reverse, 0.0_dp)
    projected = dot_product(dx, dir)
    call require('gradient against finite difference', projected, slope, allowed%difference)
    call require('loss in reverse mode', loss, plain, allowed%loss)
    sink = timed_call(forward, 0.0_dp)
    call require('tangent against gradient', dloss, projected, allowed%tangent)
    call require('loss in forward mode', loss, plain, allowed%loss)
  end subroutine check

  ! The comparison is strict and negated so that NaN, infinity and an all-zero result fail.
  subroutine require(what, got, want, tolerance)
    character(len=*), intent(in) :: what
    real(dp), intent(in) :: got, want, tolerance

    if (.not. (abs(got - want) < tolerance*abs(want))) then
      write (error_unit, '(3a,2es24.15)') 'mismatch: ', what, ':', got, want
      stop 1
    end if
  end subroutine require

end module harness
