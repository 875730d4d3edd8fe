! Conjugate gradients on a CSR matrix run to convergence, with a misfit differentiated in matrix values and right-hand side.
module cg_sparse_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: cg_sparse

contains

  subroutine spmv(n, nnz, row_start, col, val, v, y)
    integer, intent(in) :: n, nnz, row_start(n + 1), col(nnz)
    real(dp), intent(in) :: val(nnz), v(n)
    real(dp), intent(out) :: y(n)
    real(dp) :: s
    integer :: i, k

    do i = 1, n
      s = 0
      do k = row_start(i), row_start(i + 1) - 1
        s = s + val(k)*v(col(k))
      end do
      y(i) = s
    end do
  end subroutine spmv

  function dot(n, a, b) result(s)
    integer, intent(in) :: n
    real(dp), intent(in) :: a(n), b(n)
    real(dp) :: s
    integer :: i

    s = 0
    do i = 1, n
      s = s + a(i)*b(i)
    end do
  end function dot

  subroutine cg_sparse(n, nnz, row_start, col, val, b, tol, max_iter, uobs, loss)
    integer, intent(in) :: n, nnz, row_start(n + 1), col(nnz), max_iter
    real(dp), intent(in) :: val(nnz), b(n), tol, uobs(n)
    real(dp), intent(out) :: loss
    real(dp) :: u(n), r(n), p(n), q(n), rr, rr_new, rr_stop, alpha, beta
    integer :: i, iter

    do i = 1, n
      u(i) = 0
      r(i) = b(i)
      p(i) = b(i)
    end do
    rr = dot(n, r, r)
    rr_stop = tol**2*rr
    iter = 0
    do while (rr > rr_stop .and. iter < max_iter)
      call spmv(n, nnz, row_start, col, val, p, q)
      alpha = rr/dot(n, p, q)
      do i = 1, n
        u(i) = u(i) + alpha*p(i)
        r(i) = r(i) - alpha*q(i)
      end do
      rr_new = dot(n, r, r)
      beta = rr_new/rr
      do i = 1, n
        p(i) = r(i) + beta*p(i)
      end do
      rr = rr_new
      iter = iter + 1
    end do

    loss = 0
    do i = 1, n
      loss = loss + 0.5_dp*(u(i) - uobs(i))**2
    end do
  end subroutine cg_sparse

end module cg_sparse_model

include '../harness.f90'

module cg_sparse_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use cg_sparse_model, only: cg_sparse
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  integer :: side
  integer :: n, nnz, max_iter = 1000
  integer, allocatable :: row_start(:), col(:)
  real(dp) :: tol = 1.0e-9_dp
  real(dp), allocatable :: uobs(:)

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes
    real(dp), allocatable :: reaction(:)
    integer :: row, k, neighbour(5)
    logical :: inside(5)

    ! The sizes are parsed at run time to keep them from being constants.
    sizes = '18'
    if (large) sizes = '215'
    read (sizes, *) side
    ! A five-point Laplacian on a square grid plus a positive diagonal.
    n = side*side
    allocate (row_start(n + 1), col(5*n - 4*side), x0(6*n - 4*side))
    reaction = uniform(n, 0.05_dp, 0.25_dp)
    nnz = 0
    do row = 1, n
      row_start(row) = nnz + 1
      neighbour = row + [-side, -1, 0, 1, side]
      inside = [row > side, mod(row, side) /= 1, .true., mod(row, side) /= 0, row <= n - side]
      do k = 1, 5
        if (.not. inside(k)) cycle
        nnz = nnz + 1
        col(nnz) = neighbour(k)
        x0(nnz) = merge(4 + reaction(row), -1.0_dp, k == 3)
      end do
    end do
    row_start(n + 1) = nnz + 1
    x0(nnz + 1:) = uniform(n, -1.0_dp, 1.0_dp)
    uobs = uniform(n, -1.0_dp, 1.0_dp)
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine run_primal()
    call cg_sparse(n, nnz, row_start, col, x(:nnz), x(nnz + 1:), tol, max_iter, uobs, loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(cg_sparse, enzyme_const, n, enzyme_const, nnz, &
      enzyme_const, row_start, enzyme_const, col, enzyme_dup, x(:nnz), dx(:nnz), &
      enzyme_dup, x(nnz + 1:), dx(nnz + 1:), enzyme_const, tol, enzyme_const, max_iter, &
      enzyme_const, uobs, enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(cg_sparse, enzyme_const, n, enzyme_const, nnz, enzyme_const, row_start, &
      enzyme_const, col, enzyme_dup, x(:nnz), dx(:nnz), enzyme_dup, x(nnz + 1:), dx(nnz + 1:), &
      enzyme_const, tol, enzyme_const, max_iter, enzyme_const, uobs, enzyme_dup, loss, dloss)
  end subroutine run_forward

end module cg_sparse_problem

program main
  use harness, only: benchmark
  use cg_sparse_problem, only: dp, setup, run_primal, run_reverse, run_forward
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-6_dp)
end program main
